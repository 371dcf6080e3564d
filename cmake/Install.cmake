# What `cmake --install` installs: the library and its headers as the package pentad, and the command.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(packageFolder ${CMAKE_INSTALL_LIBDIR}/cmake/pentad)
install(TARGETS pentad EXPORT pentadTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/pentad TYPE INCLUDE)
install(EXPORT pentadTargets NAMESPACE pentad:: DESTINATION ${packageFolder})
write_basic_package_version_file(pentadConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/pentadConfig.cmake ${PROJECT_BINARY_DIR}/pentadConfigVersion.cmake DESTINATION ${packageFolder})
install(FILES LICENSE THIRD_PARTY_NOTICES.md TYPE DOC)

if(TARGET pentad_cli)
  install(TARGETS pentad_cli)
endif()

# Programs find the GPU module through their run path.
if(TARGET pentad_vulkan)
  install(TARGETS pentad_vulkan LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
  target_link_options(pentad INTERFACE $<INSTALL_INTERFACE:-Wl,-rpath,$<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}>)
  if(TARGET pentad_cli)
    set_target_properties(pentad_cli PROPERTIES INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
  endif()
endif()
