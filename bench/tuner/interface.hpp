// What NCCL looks for in a tuner plugin, declared here so that a build needs none of its files. Each function
// returns an ncclResult_t.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ringside::tuner {

using Logger = void (*)(int level, unsigned long subsystems, const char* file, int line, const char* format,
                        ...);

using Start = int (*)(size_t ranks, size_t nodes, Logger log, void** context);
using StartV5 = int (*)(void** context, uint64_t id, size_t ranks, size_t nodes, Logger log, void* domains,
                        void* constants);
using End = int (*)(void* context);

// Despite its type, `costs` is one block of floats, with a row for each algorithm.
using ChooseV4 = int (*)(void* context, int collective, size_t bytes, int pipelined_calls, float** costs,
                         int algorithms, int protocols, int registered, int* channels);

struct InterfaceV2 {  // NCCL 2.21
  const char* name;
  Start start;
  int (*choose)(void* context, int collective, size_t bytes, int has_collnet, int has_nvls,
                int pipelined_calls, int* algorithm, int* protocol, int* channels);
  End end;
};

struct InterfaceV3 {  // from 2.22
  const char* name;
  Start start;
  int (*choose)(void* context, int collective, size_t bytes, int pipelined_calls, float** costs,
                int algorithms, int protocols, int* channels);
  End end;
};

struct InterfaceV4 {  // from 2.24
  const char* name;
  Start start;
  ChooseV4 choose;
  End end;
};

// Version 6, in 2.30, only adds a say in chunk sizes, and 2.30 takes this one too.
struct InterfaceV5 {  // from 2.28
  const char* name;
  StartV5 start;
  ChooseV4 choose;
  End end;
};

}  // namespace ringside::tuner
