# Run as `cmake -DMODULE=FILE -P`: copies the shared libraries that a module needs, other than the system's
# own C and C++ runtimes, to the folder lib beside it, where its run path looks.
cmake_minimum_required(VERSION 3.22)

get_filename_component(folder ${MODULE} DIRECTORY)
# The copies of an earlier build would be found first, and outlive the system's security updates.
file(REMOVE_RECURSE ${folder}/lib)

file(GET_RUNTIME_DEPENDENCIES MODULES ${MODULE} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\." "^/usr/lib/" "^/System/")

file(MAKE_DIRECTORY ${folder}/lib)
foreach(library ${libraries})
  get_filename_component(name ${library} NAME)
  # npm leaves symbolic links out of a package.
  file(REAL_PATH ${library} contents)
  file(COPY_FILE ${contents} ${folder}/lib/${name})
  if(APPLE)
    execute_process(COMMAND install_name_tool -change ${library} @loader_path/lib/${name} ${MODULE}
                    COMMAND_ERROR_IS_FATAL ANY)
  endif()
endforeach()

if(APPLE)
  execute_process(COMMAND codesign --force --sign - ${MODULE} COMMAND_ERROR_IS_FATAL ANY)
endif()
