// Stands in for libcuda.so.1 on a host whose driver is installed and does not work. $FAULT may make cuInit
// `hang` or `crash`, or make this the toolkit's `stub`, which a machine with no driver may have.
#include <unistd.h>

#include <csignal>

#include "tests/shims/fault.hpp"

#pragma GCC visibility push(default)
extern "C" {

int cuDriverGetVersion(int* version) {
  constexpr int kStubLibrary = 34;
  *version = 0;
  return fault_is("stub") ? kStubLibrary : 0;
}

int cuInit(unsigned /*flags*/) {
  while (fault_is("hang")) pause();
  if (fault_is("crash")) raise(SIGKILL);
  return 802;
}

int cuGetErrorString(int /*error*/, const char** text) {
  *text = "the fabric is not ready";
  return 0;
}
}
#pragma GCC visibility pop
