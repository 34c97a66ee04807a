# The timer library, the installed tree and its packages, and main's own flags.
ringside_script_test(system main)
foreach(name completion package timer_library)
  ringside_script_test(full ${name})
endforeach()
ringside_script_test(gpu torch_timer)

if(RINGSIDE_WITH_CUDA)
  target_link_libraries(gpu_test PRIVATE CUDA::cupti)  # it plays another profiler

  ringside_unit_test(without_cupti ringside_timers)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/without_cupti")
  file(WRITE "${folder}/libcupti.so.${CUDAToolkit_VERSION_MAJOR}" "")
  set_property(TEST unit.without_cupti APPEND PROPERTY ENVIRONMENT_MODIFICATION "LD_LIBRARY_PATH=path_list_prepend:${folder}")

  # It has the driver's soname, so that once it is preloaded, dlopen finds it too.
  add_library(fake_cupti MODULE shims/fake_cupti.cpp)
  target_include_directories(fake_cupti SYSTEM PRIVATE $<TARGET_PROPERTY:CUDA::cupti,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_options(fake_cupti PRIVATE "LINKER:-soname,libcuda.so.1")
  set_target_properties(fake_cupti PROPERTIES CXX_VISIBILITY_PRESET default)
endif()
