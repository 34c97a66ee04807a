# Runs at every build, so that the recorded commit is never stale. The file changes only when the commit does.
if(EXISTS "${SOURCE_DIR}/.git")
  execute_process(COMMAND git describe --always --dirty --abbrev=10 --exclude=*
                  WORKING_DIRECTORY "${SOURCE_DIR}"
                  OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(commit)
  string(APPEND VERSION "+${commit}")
endif()
configure_file("${SOURCE_DIR}/cmake/build.cpp.in" "${OUTPUT}" @ONLY)
