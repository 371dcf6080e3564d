# Run as `cmake -DMODULE=FILE -P`: copies the shared libraries that a module needs, other than the system's
# own C and C++ runtimes, to the folder lib beside it, where its run path looks.
cmake_minimum_required(VERSION 3.22)

get_filename_component(folder ${MODULE} DIRECTORY)
# The copies of an earlier build would be found first, and outlive the system's security updates.
file(REMOVE_RECURSE ${folder}/lib)

file(GET_RUNTIME_DEPENDENCIES MODULES ${MODULE} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^ld-" "^libclang_rt" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\." "^/usr/lib/" "^/System/")

file(MAKE_DIRECTORY ${folder}/lib)
foreach(library ${libraries})
  get_filename_component(name ${library} NAME)
  # npm leaves symbolic links out of a package.
  file(REAL_PATH ${library} contents)
  file(COPY_FILE ${contents} ${folder}/lib/${name})
  list(APPEND copies ${folder}/lib/${name})
  list(APPEND redirections -change ${library} @rpath/${name})
endforeach()

# On macOS a binary names each library by its full path, and must be signed again after any change.
if(APPLE)
  foreach(binary ${MODULE} ${copies})
    file(CHMOD ${binary} PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
    execute_process(COMMAND install_name_tool ${redirections} ${binary} COMMAND_ERROR_IS_FATAL ANY)
    execute_process(COMMAND codesign --force --sign - ${binary} COMMAND_ERROR_IS_FATAL ANY)
  endforeach()
endif()
