# NCCL loads this into users' own jobs, so it links nothing of ours and needs neither CUDA nor NCCL's headers.
add_library(nccl-tuner-ringside MODULE plugin.cpp table.cpp)
install(TARGETS nccl-tuner-ringside LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
add_dependencies(ringside nccl-tuner-ringside)
