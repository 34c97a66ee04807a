# Each library links only what it may use. Those that read results need neither MPI nor CUDA.
foreach(part model analysis formats config runtime workloads backends measure cli compat tuner)
  add_subdirectory(${part})
endforeach()
