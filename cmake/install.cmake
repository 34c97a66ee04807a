# The installed tree, and what find_package(ringside) reads. No file of it holds the prefix, so it can be moved.
include(CMakePackageConfigHelpers)

set(data "${CMAKE_INSTALL_DATADIR}/ringside")
set(package "${CMAKE_INSTALL_DATADIR}/cmake/ringside")  # CMake on Debian does not look under lib64

set_property(TARGET ringside PROPERTY INSTALL_RPATH "$ORIGIN/${RINGSIDE_BIN_TO_LIB}" ${CMAKE_INSTALL_RPATH})
set_property(TARGET cupti_kernel_timer PROPERTY INSTALL_RPATH "$ORIGIN" ${CMAKE_INSTALL_RPATH})
install(TARGETS ringside)

install(DIRECTORY configs bench/cli/completion DESTINATION "${data}")
install(DIRECTORY scripts DESTINATION "${data}" USE_SOURCE_PERMISSIONS
        REGEX "/scripts/(conda|setup|setup-conda|test|lint|quickstart|python/build)$" EXCLUDE
        REGEX "/(__pycache__|[.][a-z]+_cache|[^/]*[.]egg-info)$" EXCLUDE)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC USE_SOURCE_PERMISSIONS REGEX "/docs/examples/.*/build$" EXCLUDE)

set(completion bench/cli/completion/ringside)
install(FILES ${completion}.bash DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions" RENAME ringside)
install(FILES ${completion}.zsh DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/site-functions" RENAME _ringside)
install(FILES ${completion}.fish DESTINATION "${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d")

add_library(ringside_backend_header INTERFACE)
set_property(TARGET ringside_backend_header PROPERTY EXPORT_NAME backend)
set_property(TARGET cupti_kernel_timer PROPERTY EXPORT_NAME timer)
install(TARGETS cupti_kernel_timer ringside_backend_header EXPORT ringside-targets
        INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY timers/include/ bench/backends/plugin/include/ TYPE INCLUDE)

# The kernels are exported apart, since only they need the CUDA Toolkit. Their headers are included as
# "kernels/...".
set_property(TARGET ringside_kernels PROPERTY EXPORT_NAME kernels)
target_compile_features(ringside_kernels INTERFACE "$<INSTALL_INTERFACE:cxx_std_20>")
install(TARGETS ringside_kernels EXPORT ringside-kernels
        INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/ringside")
install(DIRECTORY kernels DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/ringside"
        FILES_MATCHING PATTERN "*.hpp" PATTERN "*.cuh")

foreach(targets ringside-targets ringside-kernels)
  install(EXPORT ${targets} NAMESPACE ringside:: DESTINATION "${package}")
endforeach()
configure_file(cmake/ringside-config.cmake.in package/ringside-config.cmake @ONLY)
write_basic_package_version_file(package/ringside-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/package/ringside-config.cmake"
              "${PROJECT_BINARY_DIR}/package/ringside-config-version.cmake" DESTINATION "${package}")
