tenon_folder(passes PUBLIC tenon_patterns tenon_kernels)
