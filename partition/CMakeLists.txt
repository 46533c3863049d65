tenon_folder(partition PUBLIC tenon_passes PRIVATE nlohmann_json::nlohmann_json)

# The public library: every folder so far, showing only what the public headers declare.
add_library(tenon SHARED)
foreach(folder interface backend patterns kernels passes partition)
  target_sources(tenon PRIVATE $<TARGET_OBJECTS:tenon_${folder}>)
endforeach()
target_link_libraries(tenon PRIVATE tenon_partition)
target_include_directories(tenon PUBLIC include ${PROJECT_SOURCE_DIR}/interface/include)
target_compile_features(tenon PUBLIC cxx_std_23)
set_target_properties(tenon PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
add_library(tenon::tenon ALIAS tenon)
add_dependencies(products tenon)
