// Exit codes, and the exceptions for bad input and for a case that is skipped.
#pragma once

#include <fmt/core.h>

#include <new>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace ringside {

enum class ExitCode {
  Ok = 0,
  Finding = 1,
  BadInput = 2,
  WrongData = 3,
  Timeout = 4,
  Failure = 5,
  Inconclusive = 6
};

// An exception whose message is a plain string, or a format and its values.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  template <class First, class... Rest>
  Error(fmt::format_string<First, Rest...> format, First&& first, Rest&&... rest)
      : std::runtime_error(fmt::format(format, std::forward<First>(first), std::forward<Rest>(rest)...)) {}
};

// Exits 2. An exception that nothing handles means that the machine or a library failed, and exits 5.
class InputError : public Error {
 public:
  using Error::Error;
};

// The case cannot run here, and is skipped with this reason.
class Unsupported : public Error {
 public:
  using Error::Error;
};

// The same, for want of a library that the case needs. That fails the run, as a missing backend does.
class LibraryAbsent : public Unsupported {
 public:
  using Unsupported::Unsupported;
};

// What to tell the user. The library's own text for a failed allocation is only the exception's name.
inline const char* message_of(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
}

// Calls `read`, and puts `place` in front of any InputError from it.
template <class Read>
auto naming(std::string_view place, Read read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw InputError("{}: {}", place, error.what());
  }
}

}  // namespace ringside
