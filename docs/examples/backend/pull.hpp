// An all-reduce in which every rank maps the others' buffers, and adds up their inputs for itself.
#pragma once

#include <ringside/backend.h>

#include <cstdio>

constexpr int kMostRanks = 16;

// Every rank's block of buffers, as this rank sees it.
struct Blocks {
  char* of[kMostRanks];
};

// What differs between host memory and device memory.
struct Method {
  ringside_status (*map)(const ringside_case& c, Blocks& blocks, ringside_reason* reason);
  void (*unmap)(const ringside_case& c, Blocks& blocks);
  ringside_status (*sum)(const ringside_case& c, const Blocks& blocks, size_t input_offset, float* output,
                         ringside_reason* reason);
  ringside_field resolved[2];
};

extern const Method kOnHost;
extern const Method kOnGpu;

inline ringside_status say(ringside_status status, ringside_reason* reason, const char* text) {
  std::snprintf(reason->text, sizeof reason->text, "%s", text);
  return status;
}
