tenon_folder(interface PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(tenon_interface SYSTEM PRIVATE ${TENON_BOOST_INCLUDE_DIR})
