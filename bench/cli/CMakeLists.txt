ringside_sources(sources)
add_executable(ringside ${sources})
target_link_libraries(ringside PRIVATE ringside_analysis ringside_config ringside_measure CLI11::CLI11 Threads::Threads)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O1)  # the option parser: large, and not hot

file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(RELATIVE_PATH bin_to_data "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_DATADIR}/ringside")
set_source_files_properties(install_tree.cpp PROPERTIES
  COMPILE_DEFINITIONS "RINGSIDE_BIN_TO_LIB=\"${bin_to_lib}\";RINGSIDE_BIN_TO_DATA=\"${bin_to_data}\"")
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_DATADIR}/ringside")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/configs" "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_DATADIR}/ringside/configs" SYMBOLIC)
