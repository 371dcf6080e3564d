pentad_layer(ir USES base)
