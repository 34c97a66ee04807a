ringside_sources(sources)
add_library(ringside_job STATIC ${sources})
target_link_libraries(ringside_job PUBLIC ringside_measure ringside_results)
