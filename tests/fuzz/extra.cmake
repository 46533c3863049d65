add_library(tenon_fuzz STATIC fuzz/seeds.cpp fuzz/targets.cpp fuzz/tokens.cpp)
target_link_libraries(tenon_fuzz PUBLIC tenon_test_support)

list(FILTER sources INCLUDE REGEX "_test\\.cpp$")
set_property(TARGET fuzz_test PROPERTY SOURCES ${sources})
target_link_libraries(fuzz_test PRIVATE tenon_fuzz)

add_executable(fuzz_seeds fuzz/write_seeds.cpp)
target_link_libraries(fuzz_seeds PRIVATE tenon_fuzz)

# Only Clang can link this one, but here it is compiled and linted with everything else.
add_library(tenon_libfuzzer OBJECT fuzz/libfuzzer.cpp)
target_link_libraries(tenon_libfuzzer PRIVATE tenon_interface)
