pentad_layer(autograd USES ops)
