// An NCCL tuner plugin that applies the table in $NCCL_TUNER_CONFIG_FILE, and leaves other calls to NCCL.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <span>
#include <stdexcept>

#include "bench/tuner/interface.hpp"
#include "bench/tuner/table.hpp"

namespace ringside::tuner {
namespace {

constexpr const char* kName = "ringside";
constexpr int kSuccess = 0;
constexpr int kInvalidUsage = 5;
constexpr int kWarn = 2;
constexpr int kInfo = 3;
constexpr unsigned long kInitAndTuning = 0x41;

// A communicator's.
struct Context {
  size_t ranks;
  std::vector<Rule> rules;  // those for its ranks and nodes
};

bool allows(int wanted, int64_t value) { return wanted == kAny || wanted == value; }

// NCCL's log is off by default, so a bad table is also named on stderr. The communicator then fails.
int start(size_t ranks, size_t nodes, Logger log, void** context) {
  try {
    const char* path = std::getenv("NCCL_TUNER_CONFIG_FILE");
    if (path == nullptr || *path == '\0')
      throw std::runtime_error("set NCCL_TUNER_CONFIG_FILE to a table, such as 'ringside tune' writes");
    std::vector<Rule> rules = read_table(path);
    const size_t all = rules.size();
    std::erase_if(rules, [&](const Rule& rule) {
      return !allows(rule.ranks, static_cast<int64_t>(ranks)) ||
             !allows(rule.nodes, static_cast<int64_t>(nodes));
    });
    if (log != nullptr) {
      log(kInfo, kInitAndTuning, kName, 0,
          "TUNER/ringside: %zu of the %zu rules in %s are for %zu ranks on %zu nodes", rules.size(), all,
          path, ranks, nodes);
    }
    *context = new Context{ranks, std::move(rules)};
    return kSuccess;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "ringside's NCCL tuner: %s\n", error.what());
    if (log != nullptr) log(kWarn, ~0UL, kName, 0, "TUNER/ringside: %s", error.what());
    *context = nullptr;
    return kInvalidUsage;
  }
}

int start_v5(void** context, uint64_t /*id*/, size_t ranks, size_t nodes, Logger log, void* /*domains*/,
             void* /*constants*/) {
  return start(ranks, nodes, log, context);
}

int end(void* context) {
  delete static_cast<Context*>(context);
  return kSuccess;
}

struct Call {
  int collective;
  size_t bytes;
  int pipelined_calls;
  int registered;  // kAny where NCCL does not say, which matches only rules that do not ask
};

template <class Usable>
const Rule* find_rule(const void* context, const Call& call, Usable usable) {
  for (const Rule& rule : static_cast<const Context*>(context)->rules) {
    if (rule.collective == call.collective && rule.min_bytes <= call.bytes && call.bytes <= rule.max_bytes &&
        allows(rule.pipelined_calls, call.pipelined_calls) && allows(rule.registered, call.registered) &&
        usable(rule))
      return &rule;
  }
  return nullptr;
}

bool is_ring(size_t algorithm) { return kAlgorithms[algorithm] == "ring"; }

// A tuner is not told the data type. It sees only that NCCL has made Ring 1,024 times as dear for FP8. For
// other types Ring's best cost is at least a good part of any other's, so the square root of that factor
// tells the two apart. A Ring that is this dear by its latency alone is no loss either.
bool nccl_avoids_ring(const Context& context, int collective, std::span<const float> costs, int protocols) {
  constexpr float kFactor = 32;
  const std::string_view name = kCollectives[collective];
  if (context.ranks <= kMostRanksForFp8Ring || name == "broadcast" || name == "allgather") return false;
  float ring = std::numeric_limits<float>::infinity();
  float other = ring;
  for (size_t i = 0; i < costs.size(); ++i) {
    const size_t algorithm = i / protocols;
    float& least = algorithm < kAlgorithms.size() && is_ring(algorithm) ? ring : other;
    if (costs[i] >= 0) least = std::min(least, costs[i]);
  }
  return ring > kFactor * other;
}

// NCCL takes the cheapest entry. It marks with a negative cost those that it cannot run, or holds unsafe.
int choose_v4(void* context, int collective, size_t bytes, int pipelined_calls, float** costs, int algorithms,
              int protocols, int registered, int* channels) {
  const std::span table(reinterpret_cast<float*>(costs), static_cast<size_t>(algorithms) * protocols);
  const auto cost = [&](const Rule& rule) -> float& {
    return table[rule.algorithm * protocols + rule.protocol];
  };
  const Rule* rule =
      find_rule(context, {collective, bytes, pipelined_calls, registered}, [&](const Rule& each) {
        if (each.algorithm >= algorithms || each.protocol >= protocols || cost(each) < 0) return false;
        return !is_ring(each.algorithm) ||
               !nccl_avoids_ring(*static_cast<const Context*>(context), collective, table, protocols);
      });
  if (rule == nullptr) return kSuccess;
  cost(*rule) = 0;
  if (rule->channels != kAny) *channels = rule->channels;
  return kSuccess;
}

int choose_v3(void* context, int collective, size_t bytes, int pipelined_calls, float** costs, int algorithms,
              int protocols, int* channels) {
  return choose_v4(context, collective, bytes, pipelined_calls, costs, algorithms, protocols, kAny, channels);
}

// Here NCCL checks nothing, so only what runs anywhere is chosen, and the channels are left to it. A job
// that limits NCCL's choice, as a network plugin may for safety, is left alone.
int choose_v2(void* context, int collective, size_t bytes, int /*has_collnet*/, int /*has_nvls*/,
              int pipelined_calls, int* algorithm, int* protocol, int* /*channels*/) {
  if (std::getenv("NCCL_PROTO") != nullptr || std::getenv("NCCL_ALGO") != nullptr) return kSuccess;
  const Rule* rule = find_rule(context, {collective, bytes, pipelined_calls, kAny}, [](const Rule& each) {
    const std::string_view name = kAlgorithms[each.algorithm];
    return kProtocols[each.protocol] != "ll128" &&
           (name == "ring" || (name == "tree" && kCollectives[each.collective] == "allreduce"));
  });
  if (rule == nullptr) return kSuccess;
  *algorithm = rule->algorithm;
  *protocol = rule->protocol;
  return kSuccess;
}

}  // namespace

extern "C" {
[[gnu::visibility("default")]] InterfaceV2 ncclTunerPlugin_v2{kName, start, choose_v2, end};
[[gnu::visibility("default")]] InterfaceV3 ncclTunerPlugin_v3{kName, start, choose_v3, end};
[[gnu::visibility("default")]] InterfaceV4 ncclTunerPlugin_v4{kName, start, choose_v4, end};
[[gnu::visibility("default")]] InterfaceV5 ncclTunerPlugin_v5{kName, start_v5, choose_v4, end};
}

}  // namespace ringside::tuner
