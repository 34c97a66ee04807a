add_library(ringside_timers STATIC host_timer.cpp listing_timer.cpp timer.cpp)
if(RINGSIDE_WITH_CUDA)
  target_sources(ringside_timers PRIVATE
    activity_log.cpp cupti_library.cpp cupti_timer.cpp cupti_trace.cpp event_timer.cpp)
  target_link_libraries(ringside_timers PUBLIC CUDA::cudart_static ${CMAKE_DL_LIBS})
  # CUPTI is loaded at its first use. Its folder goes on the run path all the same.
  cmake_path(GET CUDA_cupti_LIBRARY PARENT_PATH cupti_folder)
  target_link_directories(ringside_timers INTERFACE "${cupti_folder}")
  target_include_directories(ringside_timers SYSTEM PUBLIC $<TARGET_PROPERTY:CUDA::cupti,INTERFACE_INCLUDE_DIRECTORIES>)
  target_compile_definitions(ringside_timers PUBLIC RINGSIDE_WITH_CUDA)
endif()

# The timer for other programs. It is never unloaded, since CUPTI keeps pointers to its functions.
add_library(cupti_kernel_timer SHARED
  library/failure.cpp library/kt_interface.cpp library/regions_interface.cpp library/results.cpp)
if(RINGSIDE_WITH_CUDA)
  target_sources(cupti_kernel_timer PRIVATE library/driver.cpp library/recording_cupti.cpp)
else()
  target_sources(cupti_kernel_timer PRIVATE library/recording_none.cpp)
endif()
target_include_directories(cupti_kernel_timer PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_link_libraries(cupti_kernel_timer PRIVATE ringside_timers Threads::Threads)
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/library/exports.map")
target_link_options(cupti_kernel_timer PRIVATE "LINKER:--version-script=${exports}" "LINKER:-z,nodelete")
set_target_properties(cupti_kernel_timer PROPERTIES SOVERSION 1 LINK_DEPENDS "${exports}")
