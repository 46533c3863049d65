tenon_rerun(partition thread_limit Layer.* OMP_NUM_THREADS=4 OMP_THREAD_LIMIT=2 OMP_DYNAMIC=true)

add_dependencies(partition_test tenon_command)
set_source_files_properties(partition/shrink_test.cpp PROPERTIES
                            COMPILE_DEFINITIONS TENON_COMMAND_FOLDER="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
