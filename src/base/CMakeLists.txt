pentad_layer(base LINKS Threads::Threads)
# Only text.cc compiles fmt's implementation, so the library needs no libfmt at run time.
target_include_directories(pentad_base SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
