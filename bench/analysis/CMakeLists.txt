add_library(ringside_analysis STATIC
  statistics.cpp)
target_link_libraries(ringside_analysis PUBLIC ringside_model)
