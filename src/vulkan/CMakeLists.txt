find_package(glslang REQUIRED)
find_path(VOLK_INCLUDE_DIR volk.h REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(pentad_vulkan_objects OBJECT ${sources})
target_include_directories(pentad_vulkan_objects PUBLIC $<TARGET_PROPERTY:pentad_base,INTERFACE_INCLUDE_DIRECTORIES>)
target_include_directories(pentad_vulkan_objects SYSTEM PUBLIC ${VOLK_INCLUDE_DIR})
target_link_libraries(pentad_vulkan_objects PUBLIC glslang::SPIRV glslang::glslang-default-resource-limits
                                                   ${CMAKE_DL_LIBS})

# Of the library's sources the module takes only those that hold no state, and -z defs refuses any other.
add_library(pentad_vulkan MODULE ../base/shape.cc ../base/text.cc)
target_link_libraries(pentad_vulkan PRIVATE pentad_vulkan_objects)
target_link_options(pentad_vulkan PRIVATE LINKER:-z,defs LINKER:--exclude-libs,ALL LINKER:--gc-sections)

# Programs find the module through their run path.
set(isProgram $<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>)
set(staysHere $<NOT:$<BOOL:$<TARGET_PROPERTY:PENTAD_SHIPS_BESIDE_MODULE>>>)
set(runPath LINKER:-rpath,$<TARGET_FILE_DIR:pentad_vulkan>)
target_link_options(pentad INTERFACE $<BUILD_INTERFACE:$<$<AND:${isProgram},${staysHere}>:${runPath}>>)
