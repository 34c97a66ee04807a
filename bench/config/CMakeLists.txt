add_library(ringside_config STATIC
  case_rules.cpp
  config.cpp
  load_files.cpp
  model_file.cpp
  plan.cpp
  schema.cpp
  selection.cpp
  tables.cpp
  values.cpp)
target_link_libraries(ringside_config PUBLIC ringside_formats)
