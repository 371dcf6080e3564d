# The tests in this folder that are written in JavaScript drive this program.
add_executable(run_models runner/run_models.cc)
target_include_directories(run_models PRIVATE $<TARGET_PROPERTY:pentad_base,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(run_models PRIVATE pentad)
target_compile_options(run_models PRIVATE -Og)

# These take their expected values from TF.js, which `npm ci` installs.
if(PENTAD_BUILD_NODE)
  find_program(NODE_EXECUTABLE node REQUIRED)
  file(GLOB scripts CONFIGURE_DEPENDS *.test.js ../cli/*.test.js)
  foreach(script ${scripts})
    get_filename_component(name ${script} NAME_WE)
    add_test(NAME models_${name} COMMAND ${NODE_EXECUTABLE} ${script})
    set_tests_properties(models_${name} PROPERTIES ENVIRONMENT PENTAD_BUILD=${PROJECT_BINARY_DIR})
  endforeach()
endif()

set(modes installed)
if(EXISTS ${PROJECT_SOURCE_DIR}/.git)
  list(APPEND modes fetched)
endif()
foreach(mode ${modes})
  add_test(NAME consumer_${mode}
           COMMAND ${CMAKE_COMMAND} -DMODE=${mode} -DPENTAD_BUILD=${PROJECT_BINARY_DIR} -DCOMPILER=${CMAKE_CXX_COMPILER}
                   -DFLAGS=${CMAKE_CXX_FLAGS} -P ${PROJECT_SOURCE_DIR}/tests/consumer/check.cmake)
endforeach()
