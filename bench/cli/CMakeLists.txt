add_executable(ringside)
ringside_add_sources(ringside)
target_link_libraries(ringside PRIVATE ringside_job CLI11::CLI11 Threads::Threads)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O1)  # the option parser: large, and not hot

# The build folder has an installed tree's layout.
set(data "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_DATADIR}/ringside")
file(MAKE_DIRECTORY "${data}")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/configs" "${data}/configs" SYMBOLIC)
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/completion" "${data}/completion" SYMBOLIC)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_DOCDIR}")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/docs" "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_DOCDIR}/docs" SYMBOLIC)

target_compile_definitions(ringside PRIVATE "RINGSIDE_BIN_TO_MANUAL=\"${RINGSIDE_BIN_TO_MANUAL}\"")
