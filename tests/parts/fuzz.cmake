# The fuzzer is a project of its own, which the test builds with clang.
add_test(NAME full.fuzz COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/fuzz/run" 5)
set_tests_properties(full.fuzz PROPERTIES
  LABELS full TIMEOUT 1800 SKIP_RETURN_CODE 77 ENVIRONMENT "RINGSIDE_FUZZ_BUILD=${CMAKE_CURRENT_BINARY_DIR}/fuzz")

# Never built: it gives clang-tidy and editors the targets' compile commands.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${fuzz_sources})
target_link_libraries(fuzz_targets PRIVATE ringside_config)
