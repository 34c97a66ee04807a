add_library(ringside_config STATIC)
ringside_add_sources(ringside_config)
target_link_libraries(ringside_config PUBLIC ringside_formats)

# The hardware's facts become a string in the program.
set(facts_file "${PROJECT_SOURCE_DIR}/configs/hardware/facts.json")
file(READ "${facts_file}" facts)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${facts_file}")
file(CONFIGURE OUTPUT facts.inc CONTENT [[R"facts(@facts@)facts"]] @ONLY)
target_include_directories(ringside_config PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
