pentad_layer(runtime USES plan cpu LINKS ${CMAKE_DL_LIBS})
