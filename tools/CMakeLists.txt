find_package(CLI11 2.7 CONFIG REQUIRED)

add_subdirectory(support)

file(GLOB commands CONFIGURE_DEPENDS commands/*.cpp)
add_executable(tenon_command main.cpp ${commands})
target_link_libraries(tenon_command PRIVATE tenon_support CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(tenon_command PRIVATE TENON_VERSION="${PROJECT_VERSION}")
# Optimising the argument parser would only slow the build.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_target_properties(tenon_command PROPERTIES OUTPUT_NAME tenon)
add_dependencies(products tenon_command)
