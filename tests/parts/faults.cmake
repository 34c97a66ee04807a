# Stalls, deaths, full disks, resuming and soaking.
ringside_unit_test(stall ringside_runtime ringside_analysis)
ringside_script_test(system faults)
ringside_script_test(full stalls)
ringside_script_test(gpu gpu_faults)

add_library(stalled_mpi MODULE shims/stalled_mpi.cpp)
target_link_libraries(stalled_mpi PRIVATE MPI::MPI_CXX ${CMAKE_DL_LIBS})
add_library(stalled_nccl MODULE shims/stalled_nccl.cpp)
target_link_libraries(stalled_nccl PRIVATE ${CMAKE_DL_LIBS})

# The same stand-in as a library that the loader takes for NVML.
add_library(linked_nvml SHARED shims/fake_nvml.cpp)
set_target_properties(linked_nvml PROPERTIES
  OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/nvml" EXPORT_COMPILE_COMMANDS OFF)
ringside_unit_test(clocks ringside_runtime ringside_formats linked_nvml)
