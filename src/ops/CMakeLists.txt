# RE2's archive is not position-independent on Debian, so the Node addon could not link it.
find_library(RE2_LIBRARY re2 REQUIRED)
find_library(FARMHASH_LIBRARY NAMES libfarmhash.a farmhash REQUIRED)

pentad_layer(ops USES runtime LINKS ${RE2_LIBRARY} ${FARMHASH_LIBRARY})
