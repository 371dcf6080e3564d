# A project that is no part of Pentad's build, and uses it as the manual says.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(PENTAD_URL)
  include(FetchContent)
  FetchContent_Declare(pentad GIT_REPOSITORY ${PENTAD_URL} GIT_TAG ${PENTAD_TAG})
  FetchContent_MakeAvailable(pentad)
else()
  find_package(pentad 0.1 REQUIRED)
endif()

add_executable(consumer consumer.cc)
target_link_libraries(consumer PRIVATE pentad::pentad)
