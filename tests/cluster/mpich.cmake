# The program again, against MPICH. Only the parts that include mpi.h are compiled again, and only when the test
# asks for it.
pkg_check_modules(mpich QUIET IMPORTED_TARGET mpich)
if(NOT mpich_FOUND OR MPI_CXX_LIB_NAMES MATCHES mpich)
  return()
endif()

add_executable(ringside_mpich EXCLUDE_FROM_ALL)
foreach(part ringside_runtime ringside_backends ringside_measure ringside_job ringside)
  get_target_property(folder ${part} SOURCE_DIR)
  get_target_property(sources ${part} SOURCES)
  list(TRANSFORM sources PREPEND "${folder}/")
  target_sources(ringside_mpich PRIVATE ${sources})
endforeach()
ringside_group_by_folder(ringside_mpich)
target_compile_definitions(ringside_mpich PRIVATE MPICH_SKIP_MPICXX "RINGSIDE_BIN_TO_MANUAL=\"${RINGSIDE_BIN_TO_MANUAL}\"")
target_link_libraries(ringside_mpich PRIVATE
  ringside_results ringside_kernels ringside_rails ringside_timers
  PkgConfig::mpich PkgConfig::hwloc CLI11::CLI11 Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(ringside_mpich PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_library(stalled_mpich MODULE EXCLUDE_FROM_ALL shims/stalled_mpi.cpp)
target_compile_definitions(stalled_mpich PRIVATE MPICH_SKIP_MPICXX)
target_link_libraries(stalled_mpich PRIVATE PkgConfig::mpich)
set_target_properties(stalled_mpich PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_dependencies(ringside_mpich stalled_mpich)
