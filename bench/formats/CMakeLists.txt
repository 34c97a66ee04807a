add_library(ringside_formats STATIC
  cluster/diagnosis_output.cpp
  cluster/host_list.cpp
  cluster/pair_columns.cpp
  cluster/pairs_csv.cpp
  comparison_json.cpp
  comparison_text.cpp
  csv.cpp
  escape.cpp
  files.cpp
  html/page.cpp
  import/ep_bench.cpp
  import/importer.cpp
  import/log_lines.cpp
  import/nccl_json.cpp
  import/nccl_row.cpp
  import/nccl_table.cpp
  import/nccl_text.cpp
  import/osu.cpp
  json.cpp
  launch_folder.cpp
  report_csv.cpp
  report_json.cpp
  run_table.cpp
  trace_file.cpp
  run_folder.cpp)
target_link_libraries(ringside_formats PUBLIC ringside_model nlohmann_json::nlohmann_json)
if(pugixml_FOUND)
  target_sources(ringside_formats PRIVATE cluster/nccl_topology.cpp)
  target_link_libraries(ringside_formats PRIVATE pugixml::pugixml)
else()
  target_sources(ringside_formats PRIVATE cluster/nccl_topology_none.cpp)
endif()

# The HTML page's parts become one string in the program.
foreach(part page.html page.css elements.js chart.js data.js curves.js detail.js page.js cluster.js)
  string(REPLACE "." "_" variable ${part})
  file(READ html/${part} ${variable})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS html/${part})
endforeach()
string(CONFIGURE "${page_html}" page @ONLY)
configure_file(html/page_template.hpp.in page_template.hpp @ONLY)
set_source_files_properties(html/page.cpp PROPERTIES INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}")
