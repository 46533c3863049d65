tenon_folder(support PUBLIC tenon_partition tenon_benchmarks PRIVATE DNNL::dnnl nlohmann_json::nlohmann_json)
