// Where this process runs, as far as it can tell without starting MPI.
#pragma once

#include <cstdint>
#include <string>

#include "bench/model/case.hpp"
#include "bench/model/errors.hpp"

namespace ringside::compat {

// From the launcher's environment. With no launcher, this process is the only rank.
struct Launch {
  int rank = 0;
  int ranks = 1;
  bool spans_hosts = false;
};
Launch find_launch();

// The first GPU stands for all.
struct Gpus {
  bool present = false;  // also where the driver is broken, so that the run fails and says why
  int count = 0;
  int sms = 0;
  int major = 0;
  int64_t memory_bytes = 0;
};
Gpus find_gpus();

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

// A case on $RINGSIDE_BACKEND, or else on `with_gpu`, or with no GPU on MPI. Throws InputError.
Case case_on_backend(const Gpus& gpus, BackendKind with_gpu);

}  // namespace ringside::compat
