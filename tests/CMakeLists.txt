find_package(GTest REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# Tests are quick to run and slow to optimise.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-O0>")

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

# A GoogleTest program from unit/NAME_test.cpp, linked with the libraries that follow.
function(ringside_unit_test name)
  add_executable(${name}_test unit/${name}_test.cpp)
  target_link_libraries(${name}_test PRIVATE ${ARGN} GTest::gtest_main)
  target_compile_definitions(${name}_test PRIVATE "RINGSIDE_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
  add_test(NAME unit.${name} COMMAND ${name}_test)
  set_tests_properties(unit.${name} PROPERTIES LABELS unit TIMEOUT 300)
endfunction()

# A pytest file, FOLDER/test_NAME.py, that runs the built programs as a user would. The folder is its label.
function(ringside_script_test folder name)
  add_test(NAME ${folder}.${name}
           COMMAND "${Python3_EXECUTABLE}" -B -m pytest -q -rs -p no:cacheprovider
                   "${CMAKE_CURRENT_SOURCE_DIR}/${folder}/test_${name}.py")
  set_tests_properties(${folder}.${name} PROPERTIES
    LABELS ${folder} TIMEOUT 900 SKIP_RETURN_CODE 77
    ENVIRONMENT "RINGSIDE_BUILD=${PROJECT_BINARY_DIR};RINGSIDE_MPIEXEC=${MPIEXEC_EXECUTABLE}")
endfunction()

# The commands that read results.
ringside_unit_test(gate ringside_analysis)
ringside_unit_test(trace ringside_formats)
foreach(name compare expectations import launch report trace)
  ringside_script_test(system ${name})
endforeach()
ringside_script_test(full gate)
ringside_script_test(full page)
add_library(slow_all_reduce MODULE proof/slow_all_reduce.cpp)
target_link_libraries(slow_all_reduce PRIVATE MPI::MPI_CXX)
set_target_properties(slow_all_reduce PROPERTIES CXX_VISIBILITY_PRESET default)

# Measuring.
ringside_unit_test(expert ringside_backends)
ringside_unit_test(kernels ringside_backends)
ringside_unit_test(measure ringside_measure)
ringside_script_test(system plan)
ringside_script_test(system run)
add_library(faulty_mpi MODULE shims/faulty_mpi.cpp)
target_link_libraries(faulty_mpi PRIVATE MPI::MPI_CXX)

# Clusters.
foreach(name diagnose links topo)
  ringside_script_test(system ${name})
endforeach()
foreach(name hosts mpich slurm)
  ringside_script_test(cluster ${name})
endforeach()
include(cluster/mpich.cmake)
add_library(slow_links MODULE shims/slow_links.cpp)
target_link_libraries(slow_links PRIVATE MPI::MPI_CXX)
add_library(fake_nvml MODULE shims/fake_nvml.cpp)
add_executable(diagnose_scale proof/diagnose_scale.cpp)
target_link_libraries(diagnose_scale PRIVATE ringside_analysis)
target_compile_options(diagnose_scale PRIVATE -O2)
add_test(NAME full.diagnose_scale COMMAND diagnose_scale)
set_tests_properties(full.diagnose_scale PROPERTIES LABELS full TIMEOUT 900)

if(RINGSIDE_WITH_CUDA)
  ringside_unit_test(activity_log ringside_timers)
  add_executable(gpu_test gpu/gpu_test.cpp)
  target_link_libraries(gpu_test PRIVATE ringside_measure GTest::gtest)
  add_library(old_nccl MODULE shims/old_nccl.cpp)
  target_link_libraries(old_nccl PRIVATE ringside_backends)
endif()
ringside_script_test(gpu gpu)

# Each of these declares the tests of one part.
file(GLOB parts CONFIGURE_DEPENDS parts/*.cmake)
foreach(part ${parts})
  include("${part}")
endforeach()
