add_dependencies(gpu_test pentad_vulkan)
target_link_libraries(vulkan_test PRIVATE pentad_vulkan_objects)

# The cases of every op and gradient run again on the GPU. Those that sweep hundreds of shapes take a software
# driver minutes, so they run only with `ctest -C Long`; gpu_test covers the same shaders with chosen shapes.
set(sweeps "MatMul.MatchesLoops*:Convolution.MatchesLoops*:Pooling.MatchesLoops*:NetworkGradients.*")
set(testsOnGpu gpu)
foreach(suite ops autograd)
  add_test(NAME ${suite}_on_gpu COMMAND ${suite}_test --gtest_filter=-${sweeps})
  add_test(NAME ${suite}_sweeps_on_gpu COMMAND ${suite}_test --gtest_filter=${sweeps} CONFIGURATIONS Long)
  list(APPEND testsOnGpu ${suite}_on_gpu ${suite}_sweeps_on_gpu)
endforeach()

# The GPU here is Mesa's software driver, which compiles faster unoptimised. Any word from the validation layer
# is a failure.
set(environment
    PENTAD_DEVICE=gpu:llvmpipe PENTAD_EVAL=lazy GALLIVM_PERF=nopt VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
    VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT)
set_tests_properties(${testsOnGpu} PROPERTIES ENVIRONMENT "${environment}"
                     FAIL_REGULAR_EXPRESSION "VUID-|SYNC-HAZARD|UNASSIGNED-")
