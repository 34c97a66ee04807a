#include "bench/analysis/tuning/tune.hpp"

#include <algorithm>

namespace ringside {
namespace {

// What NCCL_ALGO or NCCL_PROTO says of one name for one collective, or nothing where it leaves that
// collective alone. A value reads like "LL,Simple;allreduce:^LL". The last entry for a collective counts, and
// a list after ^ turns on every name that it lacks.
std::optional<bool> turns_on(const Variables& variables, const std::string& variable,
                             std::string_view collective, std::string_view name) {
  const auto found = variables.find(variable);
  if (found == variables.end()) return std::nullopt;
  const std::string value = canonical_name(found->second);
  std::optional<bool> on;
  for (std::string_view list : split(value, ';')) {
    if (const size_t colon = list.find(':'); colon != std::string_view::npos) {
      if (list.substr(0, colon) != collective) continue;
      list.remove_prefix(colon + 1);
    }
    if (list.empty()) continue;
    const bool excludes = list.starts_with('^');
    const bool listed = std::ranges::count(split(list.substr(excludes ? 1 : 0), ','), name) > 0;
    on = listed != excludes;
  }
  return on;
}

bool is_switched_on(const Variables& variables, const std::string& variable) {
  const auto found = variables.find(variable);
  return found != variables.end() && found->second != "0";
}

// Tree is the one other algorithm that all_reduce has on any machine.
bool forces_ring(const Variables& variables) {
  const auto allows = [&](std::string_view collective, std::string_view algorithm) {
    return turns_on(variables, "NCCL_ALGO", collective, algorithm).value_or(true);
  };
  return (allows("allreduce", "ring") && !allows("allreduce", "tree")) ||
         (allows("reducescatter", "ring") && !allows("reducescatter", "pat") &&
          !allows("reducescatter", "nvls") && !allows("reducescatter", "collnetdirect"));
}

}  // namespace

bool forces_ll128(const Variables& variables) {
  return is_switched_on(variables, "NCCL_LL128_C2C") ||
         std::ranges::any_of(tuner::kCollectives, [&](std::string_view collective) {
           return turns_on(variables, "NCCL_PROTO", collective, "ll128").value_or(false);
         });
}

std::optional<Hazard> hazard_of(const Variables& variables, int ranks) {
  if (forces_ll128(variables)) return Hazard::ForcesLl128;
  if (is_switched_on(variables, "NCCL_GDR_FLUSH_DISABLE")) return Hazard::SkipsFlush;
  if (ranks > tuner::kMostRanksForFp8Ring && forces_ring(variables)) return Hazard::ForcesRing;
  return std::nullopt;
}

}  // namespace ringside
