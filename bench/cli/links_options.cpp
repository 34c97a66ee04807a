#include "bench/cli/links_options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "bench/model/text.hpp"

namespace ringside {
namespace {

struct LinkAxis {
  std::string_view name;
  std::string_view help;
  std::string_view preset;
};

constexpr size_t kBackendAxis = 0;
constexpr std::array<LinkAxis, 7> kAxes{{
    {"backend", "mpi, nccl or peer [nccl for device memory, mpi for host memory]", ""},
    {"memory", "host or device [device where there is a GPU]", ""},
    {"timer", "cupti, events or host [cupti]", ""},
    {"size", "the bytes of a message that measures bandwidth [32MiB]", "32MiB"},
    {"warmup", "untimed calls before the samples [2]", "2"},
    {"iterations", "samples of each figure [5]", "5"},
    {"batch", "messages sent back to back in a sample of bandwidth [8]", "8"},
}};

}  // namespace

std::vector<Option> LinksOptions::options(std::vector<Option> own) {
  own.push_back({"--between", "hosts|ranks",
                 "pair hosts rail by rail, or all ranks [hosts where there are several, but ranks for peer]",
                 &between_});
  own.push_back({"--rounds", "N", "measure only this many of the rounds, evenly spaced [all]", &rounds_});
  for (size_t i = 0; i < kAxes.size(); ++i)
    own.push_back({fmt::format("--{}", kAxes[i].name), "VALUE", std::string(kAxes[i].help), &axes_[i]});
  return own;
}

Case LinksOptions::base_case(Runner& runner) const {
  SweepRequest request{.flags = {{"op", "all_to_all_v"}, {"mode", "throughput"}}};
  for (size_t i = 0; i < kAxes.size(); ++i) {
    const std::string value = axes_[i].value_or(std::string(kAxes[i].preset));
    if (value.find_first_of(",:") != std::string::npos)
      throw InputError(fmt::format("--{}: links takes one value, not '{}'", kAxes[i].name, value));
    if (axes_[i] || !value.empty()) request.flags.emplace_back(kAxes[i].name, value);
  }
  const Plan plan = runner.plan(request);

  // With no backend named, the plan's `mpi` case has the machine's memory. On a GPU the backend is NCCL even
  // where that is missing, so that the run fails with the reason: MPI's figures would not be the job's.
  const auto on_mpi = std::ranges::find(plan.cases, BackendKind::Mpi,
                                        [](const PlannedCase& planned) { return planned.spec.backend; });
  Case base = (on_mpi == plan.cases.end() ? plan.cases.front() : *on_mpi).spec;
  if (!axes_[kBackendAxis] && base.memory == Memory::Device) base.backend = BackendKind::Nccl;
  if (base.size_bytes == 0) throw InputError("--size: expected at least 1 byte");
  return base;
}

Pairing LinksOptions::pairing(const Case& base, size_t hosts) const {
  const bool peer = base.backend == BackendKind::Peer;
  const bool between_hosts =
      between_ ? index_of_name("value of --between", *between_, name_list("ranks", "hosts")) == 1
               : hosts > 1 && !peer;
  if (between_hosts && peer) throw InputError("--between hosts: peer works within one host");
  if (between_hosts) return Pairing::Rails;
  return peer ? Pairing::WithinHosts : Pairing::AllRanks;
}

int LinksOptions::most_rounds() const {
  const int64_t rounds = rounds_ ? parse_option("--rounds", *rounds_, parse_quantity) : INT_MAX;
  if (rounds < 1) throw InputError("--rounds: expected 1 or more");
  return static_cast<int>(std::min<int64_t>(rounds, INT_MAX));
}

}  // namespace ringside
