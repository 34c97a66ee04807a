add_executable(ringside
  compare.cpp
  diagnose.cpp
  import.cpp
  launch.cpp
  links.cpp
  links_options.cpp
  links_recorder.cpp
  main.cpp
  output_file.cpp
  plan.cpp
  recorder.cpp
  run.cpp
  process.cpp
  report.cpp
  schema.cpp
  sweep_options.cpp
  together.cpp
  topo.cpp
  topology_table.cpp)
target_link_libraries(ringside PRIVATE ringside_analysis ringside_config ringside_measure CLI11::CLI11 Threads::Threads)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O1)  # the option parser: large, and not hot
