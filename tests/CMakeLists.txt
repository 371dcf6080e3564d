find_package(GTest REQUIRED)

file(GLOB supportSources CONFIGURE_DEPENDS support/*.cc)
add_library(pentad_test_support OBJECT ${supportSources})
target_include_directories(pentad_test_support PUBLIC ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(pentad_test_support PUBLIC pentad hwy::hwy GTest::gmock)
# Optimising test bodies would cost more build time than it saves in running them.
set(PENTAD_TEST_OPTIMIZATION -Og CACHE STRING "The compiler's optimisation flag for the tests")
target_compile_options(pentad_test_support PUBLIC ${PENTAD_TEST_OPTIMIZATION})
# main.cc must see the same list of SIMD targets as the kernels.
target_compile_definitions(pentad_test_support PRIVATE $<TARGET_PROPERTY:pentad_cpu,INTERFACE_COMPILE_DEFINITIONS>)
# The cpu suite chooses each target itself.
set(everyTargetSuites ops autograd runtime)

# Each folder of *_test.cc files is one program, named <folder>_test.
file(GLOB testFiles CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cc)
list(TRANSFORM testFiles REPLACE "/.*" "" OUTPUT_VARIABLE suites)
list(REMOVE_DUPLICATES suites)
if(NOT PENTAD_BUILD_GPU)
  list(REMOVE_ITEM suites gpu vulkan)
endif()
# The memory suite caps the address space, which sanitizers need far more of, and which only Linux enforces.
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR CMAKE_CXX_FLAGS MATCHES -fsanitize)
  list(REMOVE_ITEM suites memory)
endif()
foreach(suite ${suites})
  file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cc)
  add_executable(${suite}_test ${sources})
  target_link_libraries(${suite}_test PRIVATE pentad_test_support)
  set(flags)
  if(suite IN_LIST everyTargetSuites)
    set(flags --every_target)
  endif()
  add_test(NAME ${suite} COMMAND ${suite}_test ${flags})
endforeach()

add_subdirectory(guide)
add_subdirectory(refusals)

if(PENTAD_BUILD_GPU)
  include(gpu/suites.cmake)
endif()
add_subdirectory(models)
add_subdirectory(fuzz)
