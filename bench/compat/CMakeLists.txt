# One program, with a link for each command that it stands in for. It starts `ringside run`, and so needs no MPI.
add_executable(ringside_drop_in)
ringside_add_sources(ringside_drop_in)
target_link_libraries(ringside_drop_in PRIVATE ringside_formats ${CMAKE_DL_LIBS})

file(RELATIVE_PATH to_bin "${CMAKE_INSTALL_FULL_LIBEXECDIR}/ringside" "${CMAKE_INSTALL_FULL_BINDIR}")
target_compile_definitions(ringside_drop_in PRIVATE "RINGSIDE_LIBEXEC_TO_BIN=\"${to_bin}\"")

set(folder "${CMAKE_INSTALL_LIBEXECDIR}/ringside")
set_target_properties(ringside_drop_in PROPERTIES
  OUTPUT_NAME ringside-drop-in RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
install(TARGETS ringside_drop_in DESTINATION "${folder}")

file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
set(commands mscclpp_ep_bench)
foreach(op all_reduce all_gather reduce_scatter broadcast reduce alltoall gather scatter sendrecv)
  list(APPEND commands ${op}_perf ${op}_perf_mpi)
endforeach()
foreach(command ${commands})
  file(CREATE_LINK ringside-drop-in "${PROJECT_BINARY_DIR}/${folder}/${command}" SYMBOLIC)
  install(FILES "${PROJECT_BINARY_DIR}/${folder}/${command}" DESTINATION "${folder}")
endforeach()
