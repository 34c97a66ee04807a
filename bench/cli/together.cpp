#include "bench/cli/together.hpp"

#include <fmt/core.h>

#include <array>
#include <ctime>

#include "bench/cli/command.hpp"
#include "bench/model/build.hpp"
#include "bench/model/text.hpp"
#include "bench/runtime/settings.hpp"

namespace ringside {
namespace {

// The innermost launcher comes first, since an mpirun may start its helpers through srun. SLURM_NTASKS is no
// sign of a launch: a batch script has it too.
void refuse_wrong_launcher() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const char* ranks = std::getenv(name);
    if (ranks == nullptr) continue;
    if (std::atoi(ranks) <= 1) return;
    throw InputError(
        fmt::format("the launcher started {} ranks ({}), but MPI sees one: this is the wrong mpirun. Use the "
                    "one that belongs to "
                    "{}, or give srun the matching --mpi (srun --mpi=list)",
                    ranks, name, field_text(host_versions(), "mpi")));
  }
}

}  // namespace

void check_launch(World& world, const std::vector<std::string>& command_line) {
  if (world.size() == 1) refuse_wrong_launcher();
  std::string own(build_version());
  for (size_t i = 1; i < command_line.size(); ++i) own += " " + command_line[i];
  as_input(world, [&] {
    if (const std::string first = world.broadcast(own); first != own)
      throw InputError(fmt::format("its version and arguments are '{}', but rank 0's are '{}'", own, first));
  });
}

double parse_timeout_s(const std::optional<std::string>& text) {
  const double timeout_s = text ? parse_option("--timeout", *text, parse_number) : kDefaultTimeoutS;
  if (timeout_s <= 0 || timeout_s > 1e7)
    throw InputError("--timeout: expected seconds, above 0 and up to 1e7");
  return timeout_s;
}

double watchdog_allowance_s(const World& world, double timeout_s) {
  constexpr double kGraceS = 3;
  return timeout_s + (world.rank() == 0 ? 0 : kGraceS);
}

std::string timeout_reason(const std::string& step, double timeout_s) {
  return fmt::format("{} did not end within {:g} s (--timeout)", step, timeout_s);
}

std::string nccl_path(const std::optional<std::string>& flag) {
  const char* from_environment = std::getenv("RINGSIDE_NCCL");
  return flag.value_or(from_environment != nullptr ? from_environment : "");
}

std::string utc_now(const char* format) {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, gmtime_r(&now, &parts))};
}

}  // namespace ringside
