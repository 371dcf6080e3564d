find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)

# These archives are position-independent, so the addon takes them in and ships fewer files.
# Debian's archives of libjpeg, libpng and zlib are not.
find_library(GIF_LIBRARY NAMES libgif.a gif REQUIRED)
find_package(GIF 5.2 REQUIRED)
find_path(WEBP_INCLUDE_DIR webp/demux.h REQUIRED)
find_library(WEBP_LIBRARY NAMES libwebp.a webp REQUIRED)
find_library(WEBP_DEMUX_LIBRARY NAMES libwebpdemux.a webpdemux REQUIRED)

pentad_layer(io USES runtime LINKS JPEG::JPEG PNG::PNG GIF::GIF ${WEBP_DEMUX_LIBRARY} ${WEBP_LIBRARY})
target_include_directories(pentad_io SYSTEM PRIVATE ${WEBP_INCLUDE_DIR})
target_link_libraries(pentad_io PRIVATE nlohmann_json::nlohmann_json)
