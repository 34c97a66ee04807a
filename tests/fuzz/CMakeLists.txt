# The parsers again, with clang, libFuzzer, ASan and UBSan. `run` builds this project, apart from the main one.
cmake_minimum_required(VERSION 3.25)
project(ringside_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
find_package(ZLIB REQUIRED)

cmake_path(SET root NORMALIZE "${PROJECT_SOURCE_DIR}/../../")
file(GLOB targets CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${root}"
     "${root}bench/model/*.cpp" "${root}bench/ops/*.cpp" "${root}bench/formats/*.cpp" "${root}bench/config/*.cpp"
     "${root}bench/analysis/replay/*.cpp" "${root}bench/analysis/step/*.cpp" "${root}bench/analysis/traces/*.cpp")
# What parses no text, and no parser calls.
list(FILTER sources EXCLUDE REGEX "/html/|comparison_|history_|junit|_matching|_output|_folder|_none|run_table|schema|trace_file")
list(APPEND sources bench/analysis/cluster/verdict.cpp bench/analysis/statistics.cpp bench/system/host.cpp bench/tuner/table.cpp)
list(TRANSFORM sources PREPEND "${root}")

# Only our own functions guide the fuzzer: tracing the libraries' templates too makes it several times slower.
file(CONFIGURE OUTPUT traced.txt CONTENT "src:*\nfun:_ZN8ringside*\nfun:_ZNK8ringside*\nfun:_ZZN8ringside*\nfun:_ZZNK8ringside*\n")
add_compile_options("-fsanitize-coverage-allowlist=${PROJECT_BINARY_DIR}/traced.txt")
add_compile_options(-gline-tables-only -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
                    -D_GLIBCXX_ASSERTIONS -ffunction-sections)
add_executable(ringside_fuzz ${targets} ${sources})
set(RINGSIDE_UNITY ON)
include("${root}cmake/sources.cmake")
ringside_group_by_folder(ringside_fuzz)
file(READ "${root}configs/hardware/facts.json" facts)
file(CONFIGURE OUTPUT facts.inc CONTENT [[R"facts(@facts@)facts"]] @ONLY)
target_include_directories(ringside_fuzz PRIVATE "${root}" "${PROJECT_BINARY_DIR}")
target_link_libraries(ringside_fuzz PRIVATE fmt::fmt nlohmann_json::nlohmann_json pugixml::pugixml ZLIB::ZLIB)
target_link_options(ringside_fuzz PRIVATE -fsanitize=fuzzer,address,undefined -Wl,--gc-sections)
