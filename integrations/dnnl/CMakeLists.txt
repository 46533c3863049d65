# oneDNN Graph's C API on Tenon. Calls among its own functions never leave it.
tenon_sources(sources)
add_library(tenon_dnnl SHARED ${sources})
target_include_directories(tenon_dnnl PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tenon_dnnl PRIVATE tenon::tenon DNNL::dnnl OpenMP::OpenMP_CXX)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(tenon_dnnl PRIVATE LINKER:--version-script=${exports} LINKER:-Bsymbolic
                                       LINKER:--no-undefined)
# libtenon points to its code cache, so it is never unloaded.
target_link_options(tenon_dnnl PRIVATE LINKER:-z,nodelete)
set_target_properties(tenon_dnnl PROPERTIES LINK_DEPENDS ${exports} CXX_VISIBILITY_PRESET default)
add_dependencies(products tenon_dnnl)
