add_dependencies(tools_test tenon_command)
target_compile_definitions(tools_test PRIVATE TENON_COMMAND="$<TARGET_FILE:tenon_command>")
target_compile_definitions(tools_test PRIVATE TENON_DOCS="${PROJECT_SOURCE_DIR}/docs")
target_link_libraries(tools_test PRIVATE nlohmann_json::nlohmann_json)
