// Exit codes, and the exception that carries bad usage or bad input to `main`.
#pragma once

#include <new>
#include <stdexcept>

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

// Exits 2. Every other exception means that the machine or a library failed, and exits 5.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// What to tell the user. The library's own text for a failed allocation is only the exception's name.
inline const char* message_of(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
}

}  // namespace ringside
