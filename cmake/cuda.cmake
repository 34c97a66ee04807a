# Decides whether CUDA is used, and sets RINGSIDE_WITH_CUDA to 1 or 0.
set(RINGSIDE_WITH_CUDA 0)
if(RINGSIDE_CUDA STREQUAL "AUTO")
  find_package(CUDAToolkit 12 QUIET)
  if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE OR NOT TARGET CUDA::cupti)
    message(STATUS "No CUDA Toolkit 12 or later with CUPTI: building the mpi backend with host memory only")
    return()
  endif()
elseif(RINGSIDE_CUDA)
  find_package(CUDAToolkit 12 REQUIRED)
else()
  return()
endif()

set(RINGSIDE_WITH_CUDA 1)
if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}")
endif()

# Machine code for each, and PTX for the newest so that later GPUs run too.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    set(CMAKE_CUDA_ARCHITECTURES 80-real 90-real 100)
  else()
    set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
  endif()
endif()

# CMake before 3.25.2 knows no C++20 for nvcc, so the flag is given by hand.
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
enable_language(CUDA)
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>")
