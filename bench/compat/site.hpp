// Where this process runs, as far as it can tell without starting MPI.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "bench/model/case.hpp"
#include "bench/model/errors.hpp"
#include "bench/runtime/watchdog/launcher.hpp"

namespace ringside::compat {

// The first GPU stands for all.
struct Gpus {
  std::string problem;  // why none can be used; empty where one can, or where nobody has looked
  int count = 0;
  int sms = 0;
  int major = 0;
  int64_t memory_bytes = 0;
};

// Absent where the driver did not answer in that time.
std::optional<Gpus> find_gpus(int timeout_s);

std::string host_name();

// Empty where it is not set.
std::string variable(const char* name);

// A variable's value through `parse`, with its name in front of any InputError.
template <class Parse>
auto parse_variable(const char* name, Parse parse) {
  try {
    return parse(variable(name));
  } catch (const InputError& error) {
    throw InputError(std::string(name) + ": " + error.what());
  }
}

// $RINGSIDE_BACKEND, where it is set. Throws InputError.
std::optional<BackendKind> named_backend();

// A case on that, or else on `by_default`. Only MPI does without a GPU. Throws InputError.
Case case_on_backend(const Gpus& gpus, BackendKind by_default);

}  // namespace ringside::compat
