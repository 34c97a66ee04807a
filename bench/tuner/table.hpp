// NCCL's tuner CSV: a rule a line, of which the first that matches a call and can be used wins.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ringside::tuner {

// Each name's place is NCCL's number for it.
inline constexpr std::array<std::string_view, 5> kCollectives{"broadcast", "reduce", "allgather",
                                                              "reducescatter", "allreduce"};
inline constexpr std::array<std::string_view, 7> kAlgorithms{
    "tree", "ring", "collnet_direct", "collnet_chain", "nvls", "nvls_tree", "pat"};
inline constexpr std::array<std::string_view, 3> kProtocols{"ll", "ll128", "simple"};

inline constexpr int kAny = -1;
inline constexpr int kMostChannels = 64;

// Ring rounds at every rank, so on more ranks than this NCCL reduces FP8 by any other algorithm that it has.
inline constexpr int kMostRanksForFp8Ring = 8;

struct Rule {
  int collective = 0;
  uint64_t min_bytes = 0;  // both bounds are inclusive
  uint64_t max_bytes = 0;
  int algorithm = 0;
  int protocol = 0;
  int channels = kAny;  // which leaves them to NCCL
  int nodes = kAny;
  int ranks = kAny;
  int pipelined_calls = kAny;
  int registered = kAny;
};

// Both throw std::runtime_error that names the file and the line.
std::vector<Rule> read_table(const std::string& path);
std::vector<Rule> parse_table(std::string_view text, const std::string& path);

}  // namespace ringside::tuner
