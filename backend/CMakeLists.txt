tenon_folder(backend PUBLIC tenon_interface PRIVATE OpenMP::OpenMP_CXX)
