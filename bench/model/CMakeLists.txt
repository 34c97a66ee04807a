set(build_info "${CMAKE_CURRENT_BINARY_DIR}/build.cpp")
add_custom_target(ringside_build_info
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE_DIR=${PROJECT_SOURCE_DIR}" "-DOUTPUT=${build_info}"
          "-DVERSION=${PROJECT_VERSION}" "-DWITH_CUDA=${RINGSIDE_WITH_CUDA}"
          "-DBIN_TO_DATA=${RINGSIDE_BIN_TO_DATA}"
          -P "${PROJECT_SOURCE_DIR}/cmake/write_build_info.cmake"
  BYPRODUCTS "${build_info}"
  VERBATIM)

add_library(ringside_model STATIC)
ringside_add_sources(ringside_model)
target_sources(ringside_model PRIVATE "${build_info}")
add_dependencies(ringside_model ringside_build_info)
target_link_libraries(ringside_model PUBLIC fmt::fmt)
