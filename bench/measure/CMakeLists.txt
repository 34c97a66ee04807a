add_library(ringside_measure STATIC
  copy_floor.cpp
  figures.cpp
  links/link_map.cpp
  links/link_probe.cpp
  measure_case.cpp
  runner.cpp
  sampler.cpp
  samples.cpp
  sequence.cpp
  survey.cpp
  timeline.cpp
  validation.cpp)
target_link_libraries(ringside_measure PUBLIC ringside_analysis ringside_backends ringside_config)
