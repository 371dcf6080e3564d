# Run as `cmake -DMODE=installed|fetched -DPENTAD_BUILD=DIR -DCOMPILER=CXX -DFLAGS=... -P`.
cmake_minimum_required(VERSION 3.22)

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

set(work ${PENTAD_BUILD}/consumer-${MODE})
file(REMOVE_RECURSE ${work})
set(configure ${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR} -B ${work}/build -G Ninja
              -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_CXX_FLAGS=${FLAGS})

if(MODE STREQUAL installed)
  run(${CMAKE_COMMAND} --install ${PENTAD_BUILD} --prefix ${work}/first)
  # The package must work from wherever it is moved to.
  file(RENAME ${work}/first ${work}/prefix)
  run(${configure} -DCMAKE_PREFIX_PATH=${work}/prefix)
  run(${CMAKE_COMMAND} --build ${work}/build)
  run(${work}/build/consumer)
  run(${work}/prefix/bin/pentad --version)
else()
  get_filename_component(checkout ${CMAKE_CURRENT_LIST_DIR}/../.. ABSOLUTE)
  execute_process(COMMAND git -C ${checkout} rev-parse HEAD OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE
                  COMMAND_ERROR_IS_FATAL ANY)
  run(${configure} -DPENTAD_URL=file://${checkout} -DPENTAD_TAG=${commit})
  # Building all of Pentad again would take minutes, so this compiles one file of each project.
  run(${CMAKE_COMMAND} --build ${work}/build --target CMakeFiles/consumer.dir/consumer.cc.o pentad_base)
endif()
file(REMOVE_RECURSE ${work})
