# On the shared libraries alone, so that ThreadSanitizer has little else to build.
set_target_properties(concurrency_test PROPERTIES LINK_LIBRARIES "")
target_include_directories(concurrency_test PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(concurrency_test PRIVATE tenon_dnnl tenon::tenon DNNL::dnnl GTest::gmock
                                               GTest::gtest_main OpenMP::OpenMP_CXX)
# There are more threads than cores, so none should spin.
set_tests_properties(concurrency PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)

tenon_rerun(concurrency thread_limit Teams.* OMP_NUM_THREADS=4 OMP_THREAD_LIMIT=2 OMP_DYNAMIC=true)
