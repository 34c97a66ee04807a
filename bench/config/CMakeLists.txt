ringside_sources(sources)
add_library(ringside_config STATIC ${sources})
target_link_libraries(ringside_config PUBLIC ringside_formats)
