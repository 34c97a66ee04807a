#include "bench/cli/together.hpp"

#include <fmt/core.h>

#include <array>
#include <ctime>

#include "bench/cli/command.hpp"
#include "bench/model/build.hpp"
#include "bench/model/text.hpp"
#include "bench/runtime/settings.hpp"
#include "bench/runtime/watchdog/launcher.hpp"

namespace ringside {

void check_launch(World& world, const std::vector<std::string>& command_line) {
  if (const Launcher launcher = find_launcher();
      world.size() == own_place.ranks && launcher.ranks > own_place.ranks) {
    throw InputError(fmt::format(
        "the launcher started {} ranks ({}), but MPI sees one: this is the wrong mpirun. Use the "
        "one that belongs to {}, or give srun the matching --mpi (srun --mpi=list)",
        launcher.ranks / own_place.ranks, launcher.ranks_variable, field_text(host_versions(), "mpi")));
  }
  std::string own(build_version());
  for (size_t i = 1; i < command_line.size(); ++i) own += " " + command_line[i];
  as_input(world, [&] {
    if (const std::string first = world.broadcast(own); first != own)
      throw InputError(fmt::format("its version and arguments are '{}', but rank 0's are '{}'", own, first));
  });
  const auto forked = static_cast<double>(own_place.ranks);
  if (const std::vector<double> most = world.max({forked, -forked}); most[0] != -most[1]) {
    throw InputError(fmt::format("some processes have {} ranks and some {}; give all the same -g and -t",
                                 -most[1], most[0]));
  }
}

double parse_timeout_s(const std::optional<std::string>& text) {
  const double timeout_s = text ? parse_option("--timeout", *text, parse_number) : kDefaultTimeoutS;
  if (timeout_s <= 0 || timeout_s > 1e7)
    throw InputError("--timeout: expected seconds, above 0 and up to 1e7");
  return timeout_s;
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
