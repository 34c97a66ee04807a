// Version 14 of the interface through which NCCL's proxy carries out a kernel's puts. Every function returns
// 0 for success.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

struct RmaDevice {
  const char* name;
  const char* pci_path = nullptr;
  uint64_t guid = 1;
  int memory_kinds = 3;  // the host's and the GPU's
  int registers_globally = 0;
  int needs_flush = 0;
  int speed_mbit_s = 400'000;
  int port = 1;
  float latency_us = 0;
  int most_connections = 1024;
  int most_grouped_receives = 8;
  int kind = 2;  // served by the proxy
  int kind_version = 0;
  int physical_devices = 1;
  std::array<int, 8> physical_device_numbers{};
  size_t largest_message_bytes = size_t{1} << 30;
  size_t largest_collective_bytes = size_t{1} << 30;
  int most_requests_at_once = 1;
  int16_t rail = -1;
  int16_t plane = -1;
};

inline constexpr uint32_t kSignalIncrement = 1;  // the other operation adds a value

struct RmaPlugin {
  const char* name;
  int (*start)(void** state, uint64_t communicator, void* logger);
  int (*count_devices)(int* count);
  int (*describe_device)(int device, RmaDevice* description);
  int (*listen)(void* state, int device, void* address, void** listener);  // an address has up to 128 bytes
  int (*connect)(void* state, void** addresses, int ranks, int rank, void* listener, void** group);
  int (*open_contexts)(void* group, void* config, void** contexts);
  int (*register_memory)(void* group, void* data, size_t bytes, int kind, uint64_t flags, void** region);
  void* register_dma_buffer;
  int (*deregister_memory)(void* group, void* region);
  int (*close_contexts)(void* contexts);
  int (*close_group)(void* group);
  int (*close_listener)(void* listener);
  int (*put)(void* contexts, int context, uint64_t from_offset, void* from, size_t bytes, uint64_t to_offset,
             void* to, uint32_t rank, void** request);
  int (*put_and_signal)(void* contexts, int context, uint64_t from_offset, void* from, size_t bytes,
                        uint64_t to_offset, void* to, uint32_t rank, uint64_t signal_offset, void* signal,
                        uint64_t value, uint32_t operation, bool strong, void** request);
  void* get;
  int (*flush)(void* contexts, int context, void* region, uint32_t rank, void** request);
  int (*test)(void* group, void* request, int* done);
  void* progress;
  int (*has_failed)(void* contexts, bool* failed);
  int (*finish)(void* state);
};
