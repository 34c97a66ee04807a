add_library(ringside_backends STATIC
  backend.cpp
  mpi/mpi_backend.cpp
  mpi/mpi_collective.cpp
  packed_exchange.cpp
  peer/peer_plan.cpp
  registry.cpp)
if(RINGSIDE_WITH_CUDA)
  target_sources(ringside_backends PRIVATE
    nccl/nccl_backend.cpp
    nccl/nccl_collective.cpp
    nccl/nccl_library.cpp
    peer/peer_backend.cpp
    peer/peer_collective.cpp
    peer/peer_exchange.cpp
    peer/peer_heap.cpp)
endif()
target_link_libraries(ringside_backends PUBLIC ringside_workloads ${CMAKE_DL_LIBS})
