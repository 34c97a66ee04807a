ringside_sources(sources EXCEPT "^(cublas|gpu_cuda|gpu_none)")
add_library(ringside_runtime STATIC ${sources})
target_sources(ringside_runtime PRIVATE "$<IF:${RINGSIDE_WITH_CUDA},cublas.cpp;gpu_cuda.cpp,gpu_none.cpp>")
target_link_libraries(ringside_runtime PUBLIC
  ringside_system ringside_kernels ringside_timers MPI::MPI_CXX PkgConfig::hwloc Threads::Threads ${CMAKE_DL_LIBS})
