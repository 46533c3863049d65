cmake_minimum_required(VERSION 4.4)
project(tenon VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "A CPU graph backend")

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Tenon needs GCC 16, found ${CMAKE_CXX_COMPILER_VERSION}. ./dev installs it.")
endif()

option(TENON_BUILD_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(TENON_BUILD_TOOLS "Build the tenon command" ${PROJECT_IS_TOP_LEVEL})
option(TENON_BUILD_PYTHON "Build the Python module, as pip does" OFF)
set(TENON_SANITIZE "" CACHE STRING "Instrument the library for a sanitizer: address or thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/targets.cmake)

find_package(dnnl 3.13 CONFIG REQUIRED)
find_package(hwy 1.4 CONFIG REQUIRED)
find_package(nlohmann_json 3.12 CONFIG REQUIRED)
find_package(OpenMP REQUIRED)
find_path(TENON_BOOST_INCLUDE_DIR boost/graph/depth_first_search.hpp REQUIRED)

# What users run and link, as against the tests.
add_custom_target(products)

add_subdirectory(interface)
add_subdirectory(backend)
add_subdirectory(patterns)
add_subdirectory(kernels)
add_subdirectory(passes)
add_subdirectory(partition)
add_subdirectory(integrations/dnnl)

if(TENON_BUILD_PYTHON)
  add_subdirectory(integrations/python)
endif()

if(TENON_BUILD_TOOLS OR TENON_BUILD_TESTS)
  add_subdirectory(benchmarks)
  add_subdirectory(tools)
endif()

if(TENON_BUILD_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()

if(TENON_SANITIZE)
  include(cmake/sanitizers.cmake)
endif()
