# Each NAME_fuzzer.cc, with any other NAME_*.cc, is the libFuzzer target NAME_fuzzer. Without libFuzzer they
# are objects that nothing builds, which gives clang-tidy their compile commands.
add_library(fuzz_support OBJECT EXCLUDE_FROM_ALL allocation_cap.cc)
target_include_directories(fuzz_support PUBLIC $<TARGET_PROPERTY:pentad_base,INTERFACE_INCLUDE_DIRECTORIES>
                                               ${PROJECT_SOURCE_DIR}/cli)
target_link_libraries(fuzz_support PUBLIC pentad)
if(PENTAD_BUILD_FUZZERS)
  target_sources(fuzz_support PRIVATE ${PROJECT_SOURCE_DIR}/cli/inputs.cc)
  set_source_files_properties(${PROJECT_SOURCE_DIR}/cli/inputs.cc PROPERTIES COMPILE_OPTIONS ${fuzzerCoverage})
  target_link_options(fuzz_support PUBLIC -fsanitize=fuzzer LINKER:--wrap=mmap)
endif()

file(GLOB fuzzers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_fuzzer.cc)
foreach(fuzzer ${fuzzers})
  string(REPLACE _fuzzer.cc "" name ${fuzzer})
  file(GLOB sources CONFIGURE_DEPENDS ${name}_*.cc)
  if(PENTAD_BUILD_FUZZERS)
    add_executable(${name}_fuzzer ${sources})
    set_source_files_properties(${fuzzer} PROPERTIES COMPILE_OPTIONS ${fuzzerCoverage})
  else()
    add_library(${name}_fuzzer OBJECT EXCLUDE_FROM_ALL ${sources})
  endif()
  target_link_libraries(${name}_fuzzer PRIVATE fuzz_support)
endforeach()
