add_library(ringside_formats STATIC
  csv.cpp
  files.cpp
  json.cpp
  report_csv.cpp
  report_json.cpp
  run_folder.cpp)
target_link_libraries(ringside_formats PUBLIC ringside_model nlohmann_json::nlohmann_json)
