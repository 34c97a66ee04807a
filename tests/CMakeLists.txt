# Every test is named LABEL.NAME, and its label is one of the folders unit, system, full, cluster and gpu.
# A pytest file needs no line here. A C++ test needs one, and so does a library that a test loads.
find_package(GTest REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# Tests are quick to run and slow to optimise.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-O0>")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

# The arguments after the name are pytest's. It exits with 77 where the machine cannot run it.
function(ringside_pytest label name)
  add_test(NAME ${label}.${name} COMMAND "${Python3_EXECUTABLE}" -B -m pytest -q -rs -p no:cacheprovider ${ARGN})
  set_tests_properties(${label}.${name} PROPERTIES
    LABELS ${label} TIMEOUT 900 SKIP_RETURN_CODE 77
    ENVIRONMENT "RINGSIDE_BUILD=${PROJECT_BINARY_DIR};RINGSIDE_MPIEXEC=${MPIEXEC_EXECUTABLE}")
endfunction()

# LABEL/test_NAME.py runs the built programs as a user would.
foreach(label system full cluster gpu)
  file(GLOB scripts CONFIGURE_DEPENDS ${label}/test_*.py)
  foreach(script ${scripts})
    string(REGEX REPLACE ".*/test_(.*)[.]py$" "\\1" name "${script}")
    ringside_pytest(${label} ${name} -m "not slow" "${script}")
  endforeach()
endforeach()
ringside_pytest(full slow -m slow "${CMAKE_CURRENT_SOURCE_DIR}/system")

# unit/NAME_test.cpp is a GoogleTest program, linked with the libraries that follow.
function(ringside_unit_test name)
  add_executable(${name}_test unit/${name}_test.cpp)
  target_link_libraries(${name}_test PRIVATE ${ARGN} GTest::gtest_main)
  target_compile_definitions(${name}_test PRIVATE "RINGSIDE_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
  add_test(NAME unit.${name} COMMAND ${name}_test)
  set_tests_properties(unit.${name} PROPERTIES LABELS unit TIMEOUT 300)
endfunction()

ringside_unit_test(aliased ringside_ops ringside_runtime)
ringside_unit_test(clocks ringside_runtime ringside_formats linked_nvml)
ringside_unit_test(error_counters ringside_runtime linked_nvml)
ringside_unit_test(expert ringside_backends)
ringside_unit_test(finding ringside_results)
ringside_unit_test(gate ringside_analysis)
ringside_unit_test(gemm ringside_config)
ringside_unit_test(job ringside_job)
ringside_unit_test(kernels ringside_backends)
ringside_unit_test(link_map ringside_measure)
ringside_unit_test(measure ringside_measure)
ringside_unit_test(merged_launch ringside_results)
ringside_unit_test(nccl_ep ringside_backends)
ringside_unit_test(order ringside_analysis ringside_formats)
ringside_unit_test(placement ringside_runtime)
ringside_unit_test(properties ringside_config)
ringside_unit_test(results ringside_formats)
ringside_unit_test(recorder ringside_results)
ringside_unit_test(resume ringside_results)
ringside_unit_test(routes ringside_runtime)
ringside_unit_test(secrets ringside_formats)
ringside_unit_test(soak_log ringside_results)
ringside_unit_test(staging ringside_backends)
ringside_unit_test(stall ringside_runtime ringside_analysis)
ringside_unit_test(system ringside_system)
ringside_unit_test(trace ringside_formats)
ringside_unit_test(tune ringside_analysis ringside_formats)

# Its simulations take minutes in a build that is not optimised.
set_property(TEST unit.gate PROPERTY ENVIRONMENT "GTEST_FILTER=-SimulatedGates.*")
add_test(NAME full.simulated_gates COMMAND gate_test "--gtest_filter=SimulatedGates.*")
set_tests_properties(full.simulated_gates PROPERTIES LABELS full TIMEOUT 900)

# A build without CUDA leaves these sources out of its libraries.
set(nccl "${PROJECT_SOURCE_DIR}/bench/backends/nccl")
foreach(name nccl_choices nccl_limits)
  ringside_unit_test(${name} ringside_model)
  target_sources(${name}_test PRIVATE "${nccl}/${name}.cpp")
endforeach()

ringside_unit_test(nccl_split ringside_config ringside_runtime)
target_sources(nccl_split_test PRIVATE "${PROJECT_SOURCE_DIR}/bench/compat/nccl_split.cpp")

ringside_unit_test(tuner_plugin ${CMAKE_DL_LIBS})
add_dependencies(tuner_plugin_test nccl-tuner-ringside)
target_compile_definitions(tuner_plugin_test PRIVATE "TUNER_PLUGIN=\"$<TARGET_FILE:nccl-tuner-ringside>\"")

if(RINGSIDE_WITH_CUDA)
  ringside_unit_test(activity_log ringside_timers)

  # An empty file hides the real library from the loader.
  ringside_unit_test(without_cupti ringside_timers)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/without_cupti")
  file(WRITE "${folder}/libcupti.so.${CUDAToolkit_VERSION_MAJOR}" "")
  set_property(TEST unit.without_cupti PROPERTY ENVIRONMENT_MODIFICATION "LD_LIBRARY_PATH=path_list_prepend:${folder}")
endif()

# FOLDER/NAME.cpp becomes tests/libNAME.so, which a test preloads or names. It is linked with the libraries that follow.
function(ringside_test_library folder name)
  add_library(${name} MODULE ${folder}/${name}.cpp)
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

ringside_test_library(shims dying_link ${CMAKE_DL_LIBS})
ringside_test_library(shims failing_nccl)
ringside_test_library(shims fake_nvml)
ringside_test_library(shims faulty_mpi MPI::MPI_CXX)
ringside_test_library(shims slow_links MPI::MPI_CXX)
ringside_test_library(shims stalled_mpi MPI::MPI_CXX ${CMAKE_DL_LIBS})
ringside_test_library(shims stalled_nccl ${CMAKE_DL_LIBS})
ringside_test_library(shims test_plugin MPI::MPI_CXX ${CMAKE_DL_LIBS})

ringside_test_library(proof slow_all_reduce MPI::MPI_CXX)
set_target_properties(slow_all_reduce PROPERTIES CXX_VISIBILITY_PRESET default)

# fake_nvml again, under the name that the loader takes for NVML.
add_library(linked_nvml SHARED shims/fake_nvml.cpp)
set_target_properties(linked_nvml PROPERTIES
  OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/nvml" EXPORT_COMPILE_COMMANDS OFF)

# A driver that is installed and does not work.
add_library(broken_driver SHARED shims/broken_driver.cpp)
set_target_properties(broken_driver PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/broken_driver")

# The manual's example of a plugin.
set(example "${PROJECT_SOURCE_DIR}/docs/examples/backend")
add_library(pull MODULE "${example}/pull.cpp" "${example}/on_host.cpp")
foreach(plugin pull test_plugin)
  target_include_directories(${plugin} PRIVATE "${PROJECT_SOURCE_DIR}/bench/backends/plugin/include")
endforeach()

if(RINGSIDE_WITH_CUDA)
  target_sources(pull PRIVATE "${example}/on_gpu.cu")
  target_compile_definitions(pull PRIVATE PULL_WITH_CUDA)
  target_compile_definitions(test_plugin PRIVATE PLUGIN_WITH_CUDA)
  target_link_libraries(test_plugin PRIVATE CUDA::cudart_static)

  ringside_test_library(shims old_nccl ringside_backends)
  ringside_test_library(shims unruly_network CUDA::cudart_static Threads::Threads)

  # It has the driver's soname, so that once it is preloaded, dlopen finds it too.
  ringside_test_library(shims fake_cupti)
  target_include_directories(fake_cupti SYSTEM PRIVATE $<TARGET_PROPERTY:CUDA::cupti,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_options(fake_cupti PRIVATE "LINKER:-soname,libcuda.so.1")
  set_target_properties(fake_cupti PROPERTIES CXX_VISIBILITY_PRESET default)
endif()

# Programs that a pytest file starts. gpu_test links CUPTI to play another profiler.
add_executable(forked_world system/forked_world.cpp)
target_link_libraries(forked_world PRIVATE ringside_runtime)
if(RINGSIDE_WITH_CUDA)
  add_executable(gpu_test gpu/gpu_test.cpp)
  target_link_libraries(gpu_test PRIVATE ringside_measure GTest::gtest CUDA::cupti)
endif()
add_executable(simulated_overlap system/simulated_overlap.cpp)
target_link_libraries(simulated_overlap PRIVATE ringside_measure)
add_executable(several_stages system/several_stages.cpp)
target_link_libraries(several_stages PRIVATE ringside_job)
add_executable(nccl_job system/nccl_job.cpp "${nccl}/nccl_library.cpp" "${nccl}/nccl_watch.cpp")
target_link_libraries(nccl_job PRIVATE ringside_runtime)
include(cluster/mpich.cmake)

# Writes the folder of a made-up job of any size.
add_executable(large_job proof/large_job.cpp)
target_link_libraries(large_job PRIVATE ringside_formats)
target_compile_options(large_job PRIVATE -O2)

# Programs that are slow tests by themselves.
add_executable(diagnose_scale proof/diagnose_scale.cpp)
target_link_libraries(diagnose_scale PRIVATE ringside_analysis ringside_config)
target_compile_options(diagnose_scale PRIVATE -O2)
add_test(NAME full.diagnose_scale COMMAND diagnose_scale 20 1)
set_tests_properties(full.diagnose_scale PROPERTIES LABELS full TIMEOUT 900)

add_executable(history_rates proof/history_rates.cpp)
target_link_libraries(history_rates PRIVATE ringside_analysis)
target_compile_options(history_rates PRIVATE -O2)
add_test(NAME full.history_rates COMMAND history_rates 300)
set_tests_properties(full.history_rates PROPERTIES LABELS full TIMEOUT 900)

add_executable(setup_scale proof/setup_scale.cpp)
target_link_libraries(setup_scale PRIVATE ringside_config ringside_runtime)
target_compile_options(setup_scale PRIVATE -O2)
add_test(NAME full.setup_scale COMMAND setup_scale)
set_tests_properties(full.setup_scale PROPERTIES LABELS full TIMEOUT 900)

# The fuzzer is a project of its own, which the test builds with clang.
add_test(NAME full.fuzz COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/fuzz/run" 5)
set_tests_properties(full.fuzz PROPERTIES
  LABELS full TIMEOUT 1800 SKIP_RETURN_CODE 77 ENVIRONMENT "RINGSIDE_FUZZ_BUILD=${CMAKE_CURRENT_BINARY_DIR}/fuzz")

# Never built: it gives clang-tidy and editors the fuzzer's compile commands.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${fuzz_sources})
target_link_libraries(fuzz_targets PRIVATE ringside_config)
