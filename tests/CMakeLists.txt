find_package(GTest CONFIG REQUIRED)

# Tests spend their time in the library, and build several times faster without optimisation.
add_compile_options(-O0)

file(GLOB_RECURSE support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(tenon_test_support STATIC ${support_sources})
target_link_libraries(tenon_test_support PUBLIC tenon_support GTest::gmock GTest::gtest_main
                                                OpenMP::OpenMP_CXX)
target_link_libraries(tenon_test_support PRIVATE nlohmann_json::nlohmann_json)
set_source_files_properties(support/answers.cpp PROPERTIES
  COMPILE_DEFINITIONS TENON_ANSWERS="${CMAKE_CURRENT_SOURCE_DIR}/answers")
# Random graphs spend much of theirs in these.
set_source_files_properties(support/conditioning.cpp support/guarded.cpp support/guarded_run.cpp
                            PROPERTIES COMPILE_OPTIONS -O2)

# Adds the test <folder>_<name>, which runs the folder's tests that `filter` picks once more, with
# the further arguments in the environment. OpenMP and oneDNN read theirs only once in a process.
function(tenon_rerun folder name filter)
  add_test(NAME ${folder}_${name} COMMAND ${folder}_test --gtest_brief=1 --gtest_filter=${filter}
                                          --gtest_fail_if_no_test_selected)
  set_tests_properties(${folder}_${name} PROPERTIES ENVIRONMENT "OMP_WAIT_POLICY=passive;${ARGN}")
endfunction()

# One program, <folder>_test, for each folder of tests.
file(GLOB_RECURSE all_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(TRANSFORM all_tests REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder ${folders})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}_test ${sources})
  target_link_libraries(${folder}_test PRIVATE tenon_test_support)
  add_test(NAME ${folder} COMMAND ${folder}_test --gtest_brief=1)
  include(${folder}/extra.cmake OPTIONAL)
endforeach()

# What other machines would run: older instruction sets, and a team that divides little evenly.
set(fewer_graphs TENON_RANDOM_GRAPHS=100)
foreach(folder kernels passes partition)
  tenon_rerun(${folder} avx2 * ONEDNN_MAX_CPU_ISA=AVX2 ${fewer_graphs})
  tenon_rerun(${folder} sse41 * ONEDNN_MAX_CPU_ISA=SSE41 ${fewer_graphs})
endforeach()
tenon_rerun(partition 3_threads * OMP_NUM_THREADS=3 ${fewer_graphs})
