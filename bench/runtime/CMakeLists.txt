add_library(ringside_runtime STATIC)
if(RINGSIDE_WITH_CUDA)
  ringside_add_sources(ringside_runtime EXCEPT "^gpu_none")
else()
  ringside_add_sources(ringside_runtime EXCEPT "^(cublas|gpu_cuda)")
endif()
target_link_libraries(ringside_runtime PUBLIC
  ringside_system ringside_kernels ringside_timers MPI::MPI_CXX PkgConfig::hwloc Threads::Threads ${CMAKE_DL_LIBS})
