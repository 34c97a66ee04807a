# An outside project, built against an installed Ringside.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C CXX)

option(WITH_KERNELS "Also use the kernels" ON)

find_package(ringside 0.1 REQUIRED COMPONENTS timer backend)
add_executable(uses_timer uses_timer.c)
target_link_libraries(uses_timer PRIVATE ringside::timer ringside::backend)
target_compile_options(uses_timer PRIVATE -std=c99 -Wall -Wextra -Wpedantic -Werror)

if(WITH_KERNELS)
  find_package(ringside REQUIRED COMPONENTS kernels)
  add_executable(uses_kernels uses_kernels.cpp)
  target_link_libraries(uses_kernels PRIVATE ringside::kernels ringside::timer)
endif()
