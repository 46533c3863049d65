tenon_folder(kernels PUBLIC tenon_backend PRIVATE DNNL::dnnl hwy::hwy)
target_compile_options(tenon_kernels PRIVATE -fopenmp-simd)
