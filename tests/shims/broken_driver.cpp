// Stands in for libcuda.so.1 on a host whose driver is installed and does not work. With $FAULT=stub it is
// the toolkit's stub instead, which a machine with no driver may have.
#include "tests/shims/fault.hpp"

#pragma GCC visibility push(default)
extern "C" {

int cuDriverGetVersion(int* version) {
  constexpr int kStubLibrary = 34;
  *version = 0;
  return fault_is("stub") ? kStubLibrary : 0;
}
}
#pragma GCC visibility pop
