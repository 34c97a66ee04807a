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

constexpr std::array<LinkAxis, 6> kAxes{{
    {"backend", "mpi, nccl or peer [nccl where it can run, else mpi]", ""},
    {"memory", "host or device [device where there is a GPU]", ""},
    {"timer", "cupti, events or host [cupti]", ""},
    {"size", "the bytes of a message that measures bandwidth [32MiB]", "32MiB"},
    {"warmup", "untimed calls before the samples [2]", "2"},
    {"iterations", "samples of each figure [9]", "9"},
}};

}  // namespace

std::vector<Option> LinksOptions::options(std::vector<Option> own) {
  own.push_back({"--between", "hosts|ranks",
                 "what to pair [hosts where there are several, but ranks for peer]", &between_});
  own.push_back({"--rounds", "N", "measure only this many of the rounds, evenly spaced [all]", &rounds_});
  for (size_t i = 0; i < kAxes.size(); ++i)
    own.push_back({fmt::format("--{}", kAxes[i].name), "VALUE", std::string(kAxes[i].help), &axes_[i]});
  return own;
}

Case LinksOptions::base_case(Runner& runner) const {
  SweepRequest request{.flags = {{"op", "all_to_all_v"}}};
  for (size_t i = 0; i < kAxes.size(); ++i) {
    const std::string value = axes_[i].value_or(std::string(kAxes[i].preset));
    if (value.find_first_of(",:") != std::string::npos)
      throw InputError(fmt::format("--{}: links takes one value, not '{}'", kAxes[i].name, value));
    if (axes_[i] || !value.empty()) request.flags.emplace_back(kAxes[i].name, value);
  }
  const Plan plan = runner.plan(request);
  const auto preference = [](const PlannedCase& planned) {
    const Case& c = planned.spec;
    return c.backend == BackendKind::Mpi                                  ? 1
           : c.backend == BackendKind::Nccl && c.memory == Memory::Device ? 0
                                                                          : 2;
  };
  Case base = std::min_element(plan.cases.begin(), plan.cases.end(), [&](const auto& a, const auto& b) {
                return preference(a) < preference(b);
              })->spec;
  if (base.size_bytes == 0) throw InputError("--size: expected at least 1 byte");
  return base;
}

bool LinksOptions::by_host(const Case& base, size_t hosts) const {
  const bool peer = base.backend == BackendKind::Peer;
  if (!between_) return hosts > 1 && !peer;
  if (index_of_name("value of --between", *between_, name_list("ranks", "hosts")) == 0) return false;
  if (peer) throw InputError("--between hosts: peer works within one host");
  return true;
}

int LinksOptions::most_rounds() const {
  const int64_t rounds = rounds_ ? parse_option("--rounds", *rounds_, parse_quantity) : INT_MAX;
  if (rounds < 1) throw InputError("--rounds: expected 1 or more");
  return static_cast<int>(std::min<int64_t>(rounds, INT_MAX));
}

}  // namespace ringside
