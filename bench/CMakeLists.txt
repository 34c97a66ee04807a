# Each library links only what it may use. Those that read results need neither MPI nor CUDA.
foreach(part model system ops analysis formats config results runtime backends measure job cli compat tuner)
  add_subdirectory(${part})
endforeach()
