# Sets `variable` to the .cpp files in and below the current folder, less those that match the pattern after EXCEPT.
function(ringside_sources variable)
  cmake_parse_arguments(PARSE_ARGV 1 given "" EXCEPT "")
  file(GLOB_RECURSE found CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
  if(given_EXCEPT)
    list(FILTER found EXCLUDE REGEX "${given_EXCEPT}")
  endif()
  set(${variable} ${found} PARENT_SCOPE)
endfunction()
