ringside_sources(sources)
add_library(ringside_measure STATIC ${sources})
target_link_libraries(ringside_measure PUBLIC ringside_analysis ringside_backends ringside_config)
