# The fuzzer, which `./dev fuzz` builds with Clang. extra.cmake has the normal build's part.
cmake_minimum_required(VERSION 4.4)
project(tenon_fuzzer LANGUAGES CXX)

find_package(nlohmann_json 3.12 CONFIG REQUIRED)
find_path(TENON_BOOST_INCLUDE_DIR boost/graph/depth_first_search.hpp REQUIRED)

cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
file(GLOB schemas CONFIGURE_DEPENDS RELATIVE ${root} ${root}/interface/schemas/*.cpp)
set(interface attributes dims files geometry graph json_reader json_writer logical_tensor op options
              ordering recurrence schema text)
set(backend block_stages buffer formula graph ops parser printer program rewriter
            verifier views)
list(TRANSFORM interface REPLACE ".+" "interface/\\0.cpp")
list(TRANSFORM backend REPLACE ".+" "backend/\\0.cpp")
set(sources ${schemas} ${interface} ${backend} kernels/reference/array.cpp partition/safetensors.cpp
            tools/support/safetensors.cpp tools/support/tensors.cpp)
list(TRANSFORM sources PREPEND ${root}/)

add_executable(fuzzer libfuzzer.cpp targets.cpp tokens.cpp ${sources})
set_target_properties(fuzzer PROPERTIES CXX_STANDARD 23 CXX_SCAN_FOR_MODULES OFF)
target_include_directories(fuzzer PRIVATE ${root} ${root}/interface/include)
target_include_directories(fuzzer SYSTEM PRIVATE ${TENON_BOOST_INCLUDE_DIR})
target_link_libraries(fuzzer PRIVATE nlohmann_json::nlohmann_json)
# The assertions catch an index past a vector's size but within its capacity, which ASan misses.
target_compile_definitions(fuzzer PRIVATE _GLIBCXX_ASSERTIONS)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
# Tracing comparisons would take most of the time, to find words that the dictionary has.
target_compile_options(fuzzer PRIVATE -O1 -gline-tables-only ${sanitizers}
                                      -fno-sanitize-coverage=trace-cmp)
target_link_options(fuzzer PRIVATE ${sanitizers})
