# The timer library, the installed tree and its packages, and main's own flags.
ringside_script_test(system main)
foreach(name completion package timer_library)
  ringside_script_test(full ${name})
endforeach()
ringside_script_test(gpu torch_timer)

if(RINGSIDE_WITH_CUDA)
  # It has the driver's soname, so that once it is preloaded, dlopen finds it too.
  add_library(fake_cupti MODULE shims/fake_cupti.cpp)
  target_include_directories(fake_cupti SYSTEM PRIVATE $<TARGET_PROPERTY:CUDA::cupti,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_options(fake_cupti PRIVATE "LINKER:-soname,libcuda.so.1")
  set_target_properties(fake_cupti PROPERTIES CXX_VISIBILITY_PRESET default)
endif()
