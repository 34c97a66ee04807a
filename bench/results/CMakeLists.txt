ringside_sources(sources)
add_library(ringside_results STATIC ${sources})
target_link_libraries(ringside_results PUBLIC ringside_analysis ringside_config ringside_system)
