ringside_sources(sources)
add_library(ringside_analysis STATIC ${sources})
target_link_libraries(ringside_analysis PUBLIC ringside_ops)
