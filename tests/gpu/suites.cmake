add_dependencies(gpu_test pentad_vulkan)
target_link_libraries(vulkan_test PRIVATE pentad_vulkan_objects)

# The cases of every op and gradient run again on the GPU.
add_test(NAME ops_on_gpu COMMAND ops_test)
add_test(NAME autograd_on_gpu COMMAND autograd_test)

# The GPU here is Mesa's software driver, and any word from the validation layer is a failure.
set(environment
    PENTAD_DEVICE=gpu:llvmpipe PENTAD_EVAL=lazy VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
    VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT)
set_tests_properties(gpu ops_on_gpu autograd_on_gpu PROPERTIES ENVIRONMENT "${environment}"
                     FAIL_REGULAR_EXPRESSION "VUID-|SYNC-HAZARD|UNASSIGNED-")
