find_program(NODE_EXECUTABLE node REQUIRED)
execute_process(COMMAND ${NODE_EXECUTABLE} -p "process.platform + '-' + process.arch"
                OUTPUT_VARIABLE platform OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS native/*.cc)
add_library(pentad_node MODULE ${sources})
target_include_directories(pentad_node PRIVATE native)
target_include_directories(pentad_node SYSTEM PRIVATE ${PROJECT_SOURCE_DIR}/node_modules/node-addon-api
                                                      ${PROJECT_SOURCE_DIR}/node_modules/node-api-headers/include)
# Any C++ exception becomes a JavaScript one, and is dropped if its worker is already ending.
target_compile_definitions(pentad_node PRIVATE NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS NODE_ADDON_API_CPP_EXCEPTIONS_ALL
                                               NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS NODE_ADDON_API_DISABLE_DEPRECATED)
target_link_libraries(pentad_node PRIVATE pentad)
set_target_properties(pentad_node PROPERTIES PREFIX "" OUTPUT_NAME pentad SUFFIX .node
                                             LIBRARY_OUTPUT_DIRECTORY ${PENTAD_PREBUILDS}/${platform})

if(PENTAD_BUILD_GPU)
  set_target_properties(pentad_vulkan PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PENTAD_PREBUILDS}/${platform})
endif()

# Libraries that exist only as shared ones ship in lib/ beside the addon.
add_custom_command(TARGET pentad_node POST_BUILD COMMAND ${CMAKE_COMMAND} -DMODULE=$<TARGET_FILE:pentad_node> -P
                                                         ${PROJECT_SOURCE_DIR}/cmake/BundleLibraries.cmake)

if(APPLE)
  target_link_options(pentad_node PRIVATE -undefined dynamic_lookup LINKER:-headerpad_max_install_names)
  target_link_options(pentad_node PRIVATE LINKER:-rpath,@loader_path/lib)
else()
  # Node unloads an addon when the last worker that uses it ends, but the engine's threads live on.
  target_link_options(pentad_node PRIVATE LINKER:-z,nodelete LINKER:--exclude-libs,ALL)
  # The older kind of run path also serves what those libraries need in turn.
  set_target_properties(pentad_node PROPERTIES BUILD_RPATH "$ORIGIN/lib;$ORIGIN")
  target_link_options(pentad_node PRIVATE LINKER:--disable-new-dtags)
endif()

# The package's copy of the command, which node/bin/pentad starts. It shares the addon's libraries.
if(PENTAD_BUILD_CLI)
  add_executable(pentad_node_cli)
  target_link_libraries(pentad_node_cli PRIVATE pentad_commands)
  set_target_properties(pentad_node_cli PROPERTIES OUTPUT_NAME pentad PENTAD_SHIPS_BESIDE_MODULE ON
                                                   RUNTIME_OUTPUT_DIRECTORY ${PENTAD_PREBUILDS}/${platform})
  if(APPLE)
    add_dependencies(pentad_node_cli pentad_node)
    target_link_options(pentad_node_cli PRIVATE LINKER:-headerpad_max_install_names LINKER:-rpath,@loader_path/lib)
    add_custom_command(TARGET pentad_node_cli POST_BUILD COMMAND ${CMAKE_COMMAND} -DMODULE=$<TARGET_FILE:pentad_node_cli>
                                                                 -P ${PROJECT_SOURCE_DIR}/cmake/BundleLibraries.cmake)
  else()
    set_target_properties(pentad_node_cli PROPERTIES BUILD_RPATH "$ORIGIN/lib;$ORIGIN")
    target_link_options(pentad_node_cli PRIVATE LINKER:--disable-new-dtags LINKER:--strip-all)
  endif()
endif()
