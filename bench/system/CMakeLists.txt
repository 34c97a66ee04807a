ringside_sources(sources)
add_library(ringside_system STATIC ${sources})
target_link_libraries(ringside_system PUBLIC ringside_model)
