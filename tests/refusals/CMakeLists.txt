# Each *.refused file is C++ that must not compile. Its first line is a comment with the expected message.
file(GLOB programs CONFIGURE_DEPENDS *.refused)
foreach(program ${programs})
  cmake_path(GET program STEM name)
  file(STRINGS ${program} comment LIMIT_COUNT 1)
  string(SUBSTRING "${comment}" 3 -1 message)
  add_test(NAME refuses_${name}
           COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -I${PROJECT_SOURCE_DIR}/include -x c++ ${program})
  set_tests_properties(refuses_${name} PROPERTIES PASS_REGULAR_EXPRESSION "error[^\n]*${message}")
endforeach()
