# The tests are a client of oneDNN Graph with the drop-in linked ahead of it. Their own static copy
# of Tenon stays hidden, so that the drop-in runs on the shared library.
get_target_property(sources integrations_test SOURCES)
list(FILTER sources EXCLUDE REGEX "/stock/[a-z_]+.cpp$")
set_target_properties(integrations_test PROPERTIES SOURCES "${sources}" LINK_LIBRARIES "")
target_link_libraries(integrations_test PRIVATE tenon_dnnl tenon_test_support DNNL::dnnl
                                                ${CMAKE_DL_LIBS})
target_link_options(integrations_test PRIVATE LINKER:--exclude-libs,ALL)

add_executable(run_on_stock integrations/stock/main.cpp)
target_link_libraries(run_on_stock PRIVATE tenon_support)
add_dependencies(integrations_test run_on_stock)
find_file(TENON_DNNL_GRAPH_HEADER oneapi/dnnl/dnnl_graph.h REQUIRED)
target_compile_definitions(integrations_test PRIVATE
  TENON_RUN_ON_STOCK="$<TARGET_FILE:run_on_stock>" TENON_DROP_IN="$<TARGET_FILE:tenon_dnnl>"
  TENON_NM="${CMAKE_NM}" TENON_DNNL_GRAPH_HEADER="${TENON_DNNL_GRAPH_HEADER}")

# What the tests call a contract must hold for oneDNN itself.
add_test(NAME integrations_on_stock COMMAND integrations_test --gtest_brief=1 --gtest_filter=Contract.*)
set_tests_properties(integrations_on_stock PROPERTIES ENVIRONMENT LD_PRELOAD=$<TARGET_FILE:DNNL::dnnl>)

add_test(NAME integrations_environment COMMAND integrations_test --gtest_filter=Environment.*)
set_tests_properties(integrations_environment PROPERTIES ENVIRONMENT
  "ONEDNN_GRAPH_CONSTANT_TENSOR_CACHE_CAPACITY=cpu:12\\;gpu:34;DNNL_GRAPH_COMPILED_PARTITION_CACHE_CAPACITY=56;ONEDNN_GRAPH_DUMP=graph")
