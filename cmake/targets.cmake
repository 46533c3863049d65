# Settings and helpers for all of Tenon's targets.

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra -Wpedantic -Wnon-virtual-dtor)
# -O3 makes nothing here faster, as the hot loops are vectorised by hand, and builds much slower.
add_compile_options($<$<CONFIG:Release>:-O2>)

# Sets `out` to every source file below the current folder.
function(tenon_sources out)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  set(${out} ${sources} PARENT_SCOPE)
endfunction()

# Makes the current folder the static library tenon_<name>. Further arguments are what it links.
function(tenon_folder name)
  tenon_sources(sources)
  add_library(tenon_${name} STATIC ${sources})
  target_include_directories(tenon_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/include)
    target_include_directories(tenon_${name} PUBLIC include)
  endif()
  target_link_libraries(tenon_${name} ${ARGN})
endfunction()
