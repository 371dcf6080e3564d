pentad_layer(plan USES ir)
