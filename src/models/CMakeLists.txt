# libresolv is the C library's, and has its base64 decoder.
pentad_layer(models USES ops io LINKS resolv)
