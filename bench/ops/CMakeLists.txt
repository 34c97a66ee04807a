# It reaches devices only through the interfaces in runtime/device.hpp and gpu.hpp, so it links neither MPI nor CUDA.
add_library(ringside_ops STATIC)
ringside_add_sources(ringside_ops)
target_link_libraries(ringside_ops PUBLIC ringside_model ${CMAKE_DL_LIBS})
