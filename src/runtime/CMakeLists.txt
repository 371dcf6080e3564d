pentad_layer(runtime USES plan cpu)
