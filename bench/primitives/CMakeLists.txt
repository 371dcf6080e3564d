find_package(benchmark REQUIRED)

add_executable(primitives_bench cases.cc machine.cc main.cc)
target_include_directories(primitives_bench PRIVATE ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
# The FMA peak is measured on the same SIMD targets that the kernels are built for.
target_compile_definitions(primitives_bench PRIVATE $<TARGET_PROPERTY:pentad_cpu,INTERFACE_COMPILE_DEFINITIONS>)
target_link_libraries(primitives_bench PRIVATE pentad hwy::hwy benchmark::benchmark)
