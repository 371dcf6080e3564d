set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
# A project that includes Pentad and names no build type still wants fast kernels.
add_compile_options($<$<CONFIG:>:-O2>)

# -Werror=switch makes an opcode without a vector body, shader text or derivative a compile error.
# -ffp-contract=off keeps results independent of what the compiler chooses to fuse.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare -Werror=switch
                    -ffp-contract=off)

# libFuzzer is guided by the code that parses and validates. In the kernels' loops its counters would only cost time.
if(PENTAD_BUILD_FUZZERS)
  set(fuzzerCoverage -fsanitize=fuzzer-no-link)
endif()

# Makes the current folder's sources the layer pentad_<name> and adds them to the library.
#   USES:  the layers that it may include.
#   LINKS: the outside libraries that it needs.
function(pentad_layer name)
  cmake_parse_arguments(ARG "" "" "USES;LINKS" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(TRANSFORM ARG_USES PREPEND pentad_)
  add_library(pentad_${name} OBJECT ${sources})
  target_include_directories(pentad_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(pentad_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_LINKS})
  if(NOT name STREQUAL cpu)
    target_compile_options(pentad_${name} PRIVATE ${fuzzerCoverage})
  endif()
  target_sources(pentad PRIVATE $<TARGET_OBJECTS:pentad_${name}>)
  target_link_libraries(pentad PRIVATE ${ARG_LINKS})
endfunction()
