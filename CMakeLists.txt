cmake_minimum_required(VERSION 3.25)
project(ringside VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "Benchmarks of GPU collectives and expert-parallel exchanges")

include(GNUInstallDirs)

set(RINGSIDE_CUDA AUTO CACHE STRING "Build the GPU backends and timers: ON, OFF, or AUTO where nvcc is found")
set(RINGSIDE_NETWORK AUTO CACHE STRING "Build peer's network module: ON, OFF, or AUTO where NCCL's headers are found")
option(RINGSIDE_PUGIXML "Read NCCL's topology XML, where pugixml is found" ON)
option(RINGSIDE_TESTS "Build the tests" ON)
option(RINGSIDE_UNITY "Compile each folder as one unit: a quicker first build, and slower rebuilds" ON)
option(RINGSIDE_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR}")

# Installed files look for libraries in their own tree, and then where the build found CUPTI, MPI and the rest.
file(RELATIVE_PATH RINGSIDE_BIN_TO_LIB "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(RELATIVE_PATH RINGSIDE_BIN_TO_DATA "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_DATADIR}/ringside")
file(RELATIVE_PATH RINGSIDE_BIN_TO_MANUAL "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_DOCDIR}/docs")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON CACHE BOOL "Let installed files find libraries where the build did")

include(cmake/cuda.cmake)
include(cmake/sources.cmake)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
if(fmt_VERSION VERSION_GREATER_EQUAL 11)  # it moved fmt::join, and later fmt::format, out of the headers that we name
  target_compile_options(fmt::fmt INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:SHELL:-include fmt/ranges.h>")
endif()
find_package(nlohmann_json 3.10 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2.1)
if(RINGSIDE_PUGIXML)
  find_package(pugixml QUIET)
endif()

include_directories("${PROJECT_SOURCE_DIR}")
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow;-Wno-missing-field-initializers>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-lineinfo;-Xcompiler=-Wall,-Wextra>")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12[.]")
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>")  # GCC 12 misreads std::string's concatenation
elseif(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wno-dangling-reference>")  # it fires on any look-up by a temporary key
endif()
set(CMAKE_COMPILE_WARNING_AS_ERROR ${RINGSIDE_WERROR})

add_subdirectory(kernels)
add_subdirectory(timers)
add_subdirectory(bench)

include(cmake/install.cmake)
include(cmake/packages.cmake)

if(RINGSIDE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
