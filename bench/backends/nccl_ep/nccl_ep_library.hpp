// NVIDIA's NCCL EP, loaded at run time. Version 1 of its interface is declared here, so that a build needs
// none of its files. It checks the size of every struct.
#pragma once

#include <string>

#include "kernels/portable.hpp"

struct ncclComm;

namespace ringside {

struct EpTensor {
  unsigned size = sizeof(EpTensor);
  unsigned magic = 0xcafecafe;
  unsigned dimensions = 0;
  int type = 0;          // NCCL's number for it
  void* data = nullptr;  // or else the next two
  void* window = nullptr;
  uint64_t window_offset = 0;
  size_t* sizes = nullptr;
};

template <class Struct>
struct EpHeader {
  unsigned size = sizeof(Struct);
  unsigned magic = 0xc00fffee;
};

// 0 leaves a value to the library.
struct EpGroupConfig {
  EpHeader<EpGroupConfig> header;
  unsigned version = 1;
  int high_throughput = 0;
  unsigned experts = 0;
  unsigned most_tokens_sent = 0;
  unsigned most_tokens_received = 0;
  unsigned row_bytes = 0;
  uint64_t buffer_bytes = 0;
  unsigned queue_pairs = 0;
  unsigned channels = 0;
  unsigned blocks = 0;
  void* allocator[3] = {};
  unsigned masks_lost_ranks = 0;
  uint64_t timeout_ns = 0;
};

struct EpCounts {
  EpHeader<EpCounts> header;
  EpTensor* by_expert = nullptr;
  EpTensor* by_source = nullptr;
  EpTensor* expert_offsets = nullptr;
  EpTensor* total = nullptr;
};

struct EpDispatchInputs {
  EpHeader<EpDispatchInputs> header;
  EpTensor* tokens = nullptr;
  EpTensor* weights = nullptr;
  EpTensor* scales = nullptr;
};

struct EpDispatchOutputs {
  EpHeader<EpDispatchOutputs> header;
  EpTensor* rows = nullptr;
  EpTensor* weights = nullptr;
  EpTensor* scales = nullptr;
  EpTensor* ids = nullptr;
};

// Both the inputs and the outputs.
struct EpCombineTensors {
  EpHeader<EpCombineTensors> header;
  EpTensor* rows = nullptr;
  EpTensor* weights = nullptr;
};

static_assert(sizeof(EpTensor) == 48 && sizeof(EpGroupConfig) == 96);

// It stays loaded, as NCCL does.
struct NcclEpLibrary {
  // NCCL must be loaded first, so that this finds the same one. Throws Unsupported.
  NcclEpLibrary();

  std::string path;
  int version = 0;

  using Stream = kernels::Stream;
  int (*create_group)(void** group, ncclComm*, const EpGroupConfig*) = nullptr;
  int (*destroy_group)(void* group) = nullptr;
  int (*create_handle)(void** handle, void* group, int layout, const void* config, int top_k,
                       const EpTensor* memory) = nullptr;
  int (*destroy_handle)(void* handle) = nullptr;
  int (*route)(void* handle, const EpTensor* ids, const EpCounts*, Stream) = nullptr;
  int (*dispatch)(void* handle, const EpDispatchInputs*, const EpDispatchOutputs*, const EpCounts*,
                  const void* config, Stream) = nullptr;
  int (*combine)(void* handle, const EpCombineTensors*, const EpCombineTensors*, const void* config,
                 Stream) = nullptr;
};

}  // namespace ringside
