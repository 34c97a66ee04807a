ringside_sources(sources)
add_library(ringside_workloads STATIC ${sources})
target_link_libraries(ringside_workloads PUBLIC ringside_runtime)
