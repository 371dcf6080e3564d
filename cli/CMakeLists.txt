find_package(CLI11 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)

# The npm package links its own copy of the command from these objects.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(pentad_commands OBJECT ${sources})
target_include_directories(pentad_commands PRIVATE $<TARGET_PROPERTY:pentad_base,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(pentad_commands PRIVATE PENTAD_VERSION="${PROJECT_VERSION}")
target_link_libraries(pentad_commands PUBLIC pentad PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
# Optimising the argument parser would double its build time, to save microseconds.
set_source_files_properties(main.cc json_reports.cc PROPERTIES COMPILE_OPTIONS -Og)

add_executable(pentad_cli)
target_link_libraries(pentad_cli PRIVATE pentad_commands)
set_target_properties(pentad_cli PROPERTIES OUTPUT_NAME pentad RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
