# Makes a test of each cpp block in the guide. The text block after it is what it must print.
set(guide ${PROJECT_SOURCE_DIR}/docs/cpp.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${guide})
file(READ ${guide} text)

set(block "```cpp\n([^`]*)```\n\n```text\n([^`]*)```")
set(tests "")
set(number 0)
while(text MATCHES "${block}")
  math(EXPR number "${number} + 1")
  string(APPEND tests "
TEST(Guide, Example${number}) {
testing::internal::CaptureStdout();
${CMAKE_MATCH_1}
EXPECT_EQ(testing::internal::GetCapturedStdout(), R\"text(${CMAKE_MATCH_2})text\");
}
")
  string(REPLACE "${CMAKE_MATCH_0}" "" text "${text}")
endwhile()
if(text MATCHES "```cpp")
  message(FATAL_ERROR "${guide} has a cpp block with no text block after it")
endif()

file(CONFIGURE OUTPUT guide.cc @ONLY CONTENT "#include <gtest/gtest.h>
#include <pentad/pentad.h>
#include <iostream>
using namespace pentad;
@tests@")
add_executable(guide_test ${CMAKE_CURRENT_BINARY_DIR}/guide.cc)
target_link_libraries(guide_test PRIVATE pentad_test_support)
add_test(NAME guide COMMAND guide_test)
