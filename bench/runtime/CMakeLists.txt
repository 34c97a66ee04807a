add_library(ringside_runtime STATIC host_device.cpp machine.cpp settings.cpp watchdog.cpp world.cpp)
target_sources(ringside_runtime PRIVATE $<IF:${RINGSIDE_WITH_CUDA},gpu_cuda.cpp,gpu_none.cpp>)
target_link_libraries(ringside_runtime PUBLIC
  ringside_model ringside_kernels ringside_timers MPI::MPI_CXX Threads::Threads)
