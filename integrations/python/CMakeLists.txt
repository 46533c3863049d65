# The extension module tenon._core. pyproject.toml adds the Python files around it.
find_package(Python 3.13 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 2.12 CONFIG REQUIRED)

tenon_sources(sources)
nanobind_add_module(tenon_python NB_SUPPRESS_WARNINGS ${sources})
target_include_directories(tenon_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tenon_python PRIVATE tenon::tenon)
set_target_properties(tenon_python PROPERTIES OUTPUT_NAME _core)
set_target_properties(tenon tenon_python PROPERTIES INSTALL_RPATH $ORIGIN
                                                    INSTALL_RPATH_USE_LINK_PATH ON)
# A wheel holds no links, so the library has just one name there.
set_property(TARGET tenon PROPERTY VERSION)
set_property(TARGET tenon PROPERTY SOVERSION)

nanobind_add_stub(tenon_python_stub MODULE _core OUTPUT _core.pyi
                  PYTHON_PATH $<TARGET_FILE_DIR:tenon_python> DEPENDS tenon_python)
install(TARGETS tenon tenon_python LIBRARY DESTINATION tenon COMPONENT python)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_core.pyi DESTINATION tenon COMPONENT python)
