# The .hpp files need no CUDA, so without it this is a library of headers.
if(NOT RINGSIDE_WITH_CUDA)
  add_library(ringside_kernels INTERFACE)
  return()
endif()

add_library(ringside_kernels STATIC
  collectives/barrier.cu
  collectives/copy.cu
  collectives/packets.cu
  collectives/reduce.cu
  expert/combine.cu
  expert/dispatch_by_expert.cu
  expert/dispatch_by_rank.cu
  relay/fetch.cu
  relay/pack.cu
  relay/sum.cu
  tasks.cu
  utility.cu)
target_link_libraries(ringside_kernels PUBLIC CUDA::cudart_static)
target_compile_definitions(ringside_kernels PUBLIC RINGSIDE_WITH_CUDA)
