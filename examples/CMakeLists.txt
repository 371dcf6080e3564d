# Each example exits with 0 only if it did its job, so it is a test too.
file(GLOB examples CONFIGURE_DEPENDS *.cc)
foreach(source ${examples})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE pentad::pentad)
  add_test(NAME example_${name} COMMAND ${name})
endforeach()
