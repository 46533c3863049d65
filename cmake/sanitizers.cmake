# The builds behind `./dev sanitize`. Include this after the targets have been made.

set(instrumented tenon_interface tenon_backend tenon_patterns tenon_kernels tenon_passes
                 tenon_partition tenon_dnnl)

if(TENON_SANITIZE STREQUAL address)
  # Tests and tools are compiled as usual, so that ccache has their objects already.
  set(runtimes -fsanitize=address,undefined)
  set(checks ${runtimes} -fsanitize=float-cast-overflow -fno-sanitize-recover=all
             -D_GLIBCXX_ASSERTIONS --param=asan-instrumentation-with-call-threshold=0)
  # These guard every pointer and every temporary, and together double the time of the build.
  list(APPEND checks -fno-sanitize=null,alignment,pointer-overflow,object-size,vptr
                     -fno-sanitize-address-use-after-scope)
  # Red zones would force the unrolled arrays of vectors out of the registers.
  set(vector_options --param=asan-stack=0)
elseif(TENON_SANITIZE STREQUAL thread)
  # The linker may pick the test's copy of an inline function, whose atomics must be seen too.
  list(APPEND instrumented concurrency_test)
  set(runtimes -fsanitize=thread)
  set(checks ${runtimes})
else()
  message(FATAL_ERROR "Expected TENON_SANITIZE to be address or thread, found ${TENON_SANITIZE}.")
endif()

foreach(target ${instrumented})
  target_compile_options(${target} PRIVATE -O1 -g1 ${checks})
  target_precompile_headers(${target} PRIVATE
    <algorithm> <cmath> <functional> <map> <memory> <ranges> <set> <unordered_map> <variant>)
endforeach()
target_precompile_headers(tenon_kernels PRIVATE ${PROJECT_SOURCE_DIR}/kernels/problem.hpp)
target_precompile_headers(tenon_passes PRIVATE ${PROJECT_SOURCE_DIR}/passes/passes.hpp)
target_link_options(tenon_interface INTERFACE ${runtimes})
target_link_options(tenon PUBLIC ${runtimes})

# Highway's targets above AVX2, which have the lower bits, are left out.
target_compile_definitions(tenon_kernels PRIVATE "HWY_BROKEN_TARGETS=(HWY_AVX2-1)")
get_target_property(sources tenon_kernels SOURCES)
foreach(source ${sources})
  file(STRINGS ${source} is_vector_code REGEX "hwy/foreach_target.h")
  if(is_vector_code)
    set_property(SOURCE ${source} TARGET_DIRECTORY tenon_kernels
                 APPEND PROPERTY COMPILE_OPTIONS ${vector_options})
  endif()
endforeach()
