# OpenMP reads its limit as the program starts, so it takes a run of its own.
add_test(NAME partition_thread_limit COMMAND partition_test --gtest_brief=1 --gtest_filter=Layer.*)
set_tests_properties(partition_thread_limit PROPERTIES
                     ENVIRONMENT "OMP_NUM_THREADS=4;OMP_THREAD_LIMIT=2;OMP_DYNAMIC=true")

add_dependencies(partition_test tenon_command)
set_source_files_properties(partition/shrink_test.cpp PROPERTIES
                            COMPILE_DEFINITIONS TENON_COMMAND_FOLDER="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
