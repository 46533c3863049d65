tenon_folder(benchmarks PUBLIC tenon_interface)
