pentad_layer(device USES ir)
