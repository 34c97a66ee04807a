add_library(ringside_formats STATIC)
target_link_libraries(ringside_formats PUBLIC ringside_ops ringside_system nlohmann_json::nlohmann_json PRIVATE ZLIB::ZLIB)
if(pugixml_FOUND)
  ringside_add_sources(ringside_formats EXCEPT "nccl_topology_none")
  target_link_libraries(ringside_formats PRIVATE pugixml::pugixml)
else()
  ringside_add_sources(ringside_formats EXCEPT "nccl_topology[.]")
endif()

# The HTML page's parts become one string in the program.
foreach(part page.html page.css elements.js chart.js data.js comparison.js trend.js curves.js detail.js cases.js heat_map.js
             cluster.js page.js)
  string(REPLACE "." "_" variable ${part})
  file(READ html/${part} ${variable})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS html/${part})
endforeach()
string(CONFIGURE "${page_html}" page @ONLY)
file(CONFIGURE OUTPUT page.inc CONTENT [[R"page(@page@)page"]] @ONLY)
target_include_directories(ringside_formats PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
