add_library(ringside_runtime STATIC
  clock_offset.cpp host_device.cpp machine.cpp settings.cpp topology/hwloc_host.cpp topology/nvml.cpp
  watchdog.cpp world.cpp)
target_sources(ringside_runtime PRIVATE $<IF:${RINGSIDE_WITH_CUDA},gpu_cuda.cpp,gpu_none.cpp>)
target_link_libraries(ringside_runtime PUBLIC
  ringside_model ringside_kernels ringside_timers MPI::MPI_CXX PkgConfig::hwloc Threads::Threads ${CMAKE_DL_LIBS})
