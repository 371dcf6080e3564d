add_executable(gpu_bench gpu_bench.cc)
target_include_directories(gpu_bench PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(gpu_bench PRIVATE pentad)
add_dependencies(gpu_bench pentad_vulkan)

# What scripts/check-gpu takes to another machine, with the libraries that are not the system's own.
if(PENTAD_BUILD_TESTS)
  set(packed COMPONENT gpu-check EXCLUDE_FROM_ALL)
  find_library(VULKAN_LOADER libvulkan.so.1 REQUIRED)
  install(TARGETS gpu_bench gpu_test ops_test autograd_test RUNTIME_DEPENDENCY_SET gpuCheck DESTINATION . ${packed})
  install(RUNTIME_DEPENDENCY_SET gpuCheck DESTINATION lib ${packed}
          PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.")
  install(TARGETS pentad_vulkan DESTINATION lib ${packed})
  file(REAL_PATH ${VULKAN_LOADER} loader)
  install(FILES ${loader} DESTINATION lib RENAME libvulkan.so.1 ${packed})
  install(FILES beside_pytorch.py DESTINATION . ${packed})
  install(PROGRAMS ${PROJECT_SOURCE_DIR}/scripts/check-gpu DESTINATION . ${packed})
endif()
