# It reaches devices only through the interfaces in runtime/device.hpp and gpu.hpp, so it links neither MPI nor CUDA.
ringside_sources(sources)
add_library(ringside_ops STATIC ${sources})
target_link_libraries(ringside_ops PUBLIC ringside_model ${CMAKE_DL_LIBS})
