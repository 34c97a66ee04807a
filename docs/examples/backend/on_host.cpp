// Host memory: the ranks share files that live in memory, and wait for each other at Ringside's barrier.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "pull.hpp"

namespace {

using Path = char[64];

ringside_status map_all(const ringside_case& c, int own_file, Blocks& blocks, ringside_reason* reason) {
  const ringside_team* team = c.team;
  if (own_file < 0 || ftruncate(own_file, static_cast<off_t>(c.buffer_bytes)) != 0)
    return say(RINGSIDE_ERROR, reason, std::strerror(errno));
  Path own{};
  Path paths[kMostRanks];
  std::snprintf(own, sizeof own, "/proc/%d/fd/%d", getpid(), own_file);
  if (team->all_gather(team, own, paths, sizeof own) != RINGSIDE_OK) return RINGSIDE_ERROR;
  for (int rank = 0; rank < team->size; ++rank) {
    const int file = open(paths[rank], O_RDWR);
    if (file < 0) return say(RINGSIDE_ERROR, reason, std::strerror(errno));
    void* block = mmap(nullptr, c.buffer_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (block == MAP_FAILED) return say(RINGSIDE_ERROR, reason, "cannot map a rank's buffers");
    blocks.of[rank] = static_cast<char*>(block);
  }
  return team->barrier(team);  // each rank keeps its file open until all have mapped it
}

ringside_status map(const ringside_case& c, Blocks& blocks, ringside_reason* reason) {
  const int file = memfd_create("pull", MFD_CLOEXEC);
  const ringside_status status = map_all(c, file, blocks, reason);
  if (file >= 0) close(file);
  return status;
}

void unmap(const ringside_case& c, Blocks& blocks) {
  for (char* block : blocks.of) {
    if (block != nullptr) munmap(block, c.buffer_bytes);
  }
}

ringside_status sum(const ringside_case& c, const Blocks& blocks, size_t input_offset, float* output,
                    ringside_reason* /*reason*/) {
  const size_t count = c.collective->count;
  if (c.team->barrier(c.team) != RINGSIDE_OK) return RINGSIDE_ERROR;  // every input is ready
  for (int rank = 0; rank < c.team->size; ++rank) {
    const auto* input = reinterpret_cast<const float*>(blocks.of[rank] + input_offset);
    if (rank == 0) {
      std::copy_n(input, count, output);
    } else {
      for (size_t i = 0; i < count; ++i) output[i] += input[i];
    }
  }
  return c.team->barrier(c.team);  // and nobody reads this rank's any more
}

}  // namespace

const Method kOnHost{map, unmap, sum, {{"sharing", "memfd"}, {}}};
