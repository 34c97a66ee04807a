add_library(ringside_workloads STATIC
  collective.cpp
  collective_shape.cpp
  expert.cpp
  expert_reference.cpp
  routing.cpp
  workload.cpp)
target_link_libraries(ringside_workloads PUBLIC ringside_runtime)
