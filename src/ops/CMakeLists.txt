pentad_layer(ops USES runtime)
