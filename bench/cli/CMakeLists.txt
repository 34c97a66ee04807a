add_executable(ringside
  main.cpp
  plan.cpp
  schema.cpp
  sweep_options.cpp)
target_link_libraries(ringside PRIVATE ringside_analysis ringside_config CLI11::CLI11)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O1)  # the option parser: large, and not hot
