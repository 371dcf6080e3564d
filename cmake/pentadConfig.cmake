# Read by find_package(pentad). The library is static, so its users link what it depends on.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(hwy)
find_dependency(GIF)
find_dependency(JPEG)
find_dependency(PNG)

include(${CMAKE_CURRENT_LIST_DIR}/pentadTargets.cmake)
