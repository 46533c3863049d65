# Each example uses only the public library, and exits with 1 if its result is wrong.
foreach(name builder framework json_dump)
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE tenon::tenon)
  add_test(NAME example_${name} COMMAND example_${name})
endforeach()
