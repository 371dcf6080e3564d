cmake_minimum_required(VERSION 3.22)
project(pentad VERSION 0.1.0 LANGUAGES C CXX)

option(PENTAD_BUILD_CLI "Build the pentad command" ${PROJECT_IS_TOP_LEVEL})
option(PENTAD_BUILD_TESTS "Build the C++ tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(PENTAD_BUILD_BENCHMARKS "Build the C++ benchmarks" OFF)
string(COMPARE EQUAL ${CMAKE_SYSTEM_NAME} Linux isLinux)
option(PENTAD_BUILD_GPU "Build the Vulkan module; needs Linux, volk and glslang" ${isLinux})
option(PENTAD_BUILD_NODE "Build the Node addon; needs `npm ci` first" OFF)
option(PENTAD_BUILD_FUZZERS "Build the libFuzzer targets; needs Clang" OFF)
set(PENTAD_PREBUILDS ${PROJECT_SOURCE_DIR}/prebuilds CACHE PATH "Where the Node addon is written")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(cmake/Layers.cmake)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)

add_library(pentad STATIC)
add_library(pentad::pentad ALIAS pentad)
target_compile_features(pentad PUBLIC cxx_std_20)
target_include_directories(pentad PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

foreach(layer base ir device plan cpu runtime ops autograd io models)
  add_subdirectory(src/${layer})
endforeach()

if(PENTAD_BUILD_GPU)
  add_subdirectory(src/vulkan)
endif()

if(PENTAD_BUILD_CLI)
  add_subdirectory(cli)
endif()

include(cmake/Install.cmake)

if(PENTAD_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()

if(PENTAD_BUILD_NODE)
  add_subdirectory(node)
endif()

if(PENTAD_BUILD_BENCHMARKS)
  add_subdirectory(bench/primitives)
  if(PENTAD_BUILD_GPU)
    add_subdirectory(bench/gpu)
  endif()
endif()
