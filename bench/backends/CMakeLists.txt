add_library(ringside_backends STATIC)
target_link_libraries(ringside_backends PUBLIC ringside_ops ringside_runtime ${CMAKE_DL_LIBS})
if(RINGSIDE_WITH_CUDA)
  ringside_add_sources(ringside_backends EXCEPT "^peer/rails/")
else()
  ringside_add_sources(ringside_backends
    EXCEPT "^nccl/|^nccl_ep/nccl_ep_(backend|exchange)|^peer/(rails/|peer_(backend|collective|domain|exchange|heap|stress))")
endif()

# The network module is the only code that needs NCCL's headers.
add_library(ringside_rails STATIC)
if(RINGSIDE_NETWORK_INCLUDE)
  target_sources(ringside_rails PRIVATE peer/rails/gin.cu)
  # As a system folder it would come after the toolkit's, which may hold an older NCCL.
  target_compile_options(ringside_rails PRIVATE "-I${RINGSIDE_NETWORK_INCLUDE}" -Xcompiler=-w)
  target_link_libraries(ringside_rails PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
else()
  target_sources(ringside_rails PRIVATE peer/rails/none.cpp)
endif()
target_link_libraries(ringside_backends PUBLIC ringside_rails)
