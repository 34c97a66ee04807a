#include "bench/runtime/machine.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <map>

#include "bench/runtime/progress.hpp"

namespace ringside {
namespace {

struct HostName {
  std::array<char, HOST_NAME_MAX + 1> text{};
  int leader = 0;
};

int color_of(const Grouping& grouping, const Seat& seat, int rank) {
  switch (grouping.kind) {
    case Grouping::Kind::Host:
      return seat.host;
    case Grouping::Kind::LocalRank:
      return seat.local_rank;
    case Grouping::Kind::Stride:
      return rank % grouping.width;
    case Grouping::Kind::Block:
      return rank / grouping.width;
    case Grouping::Kind::Listed:
      return (*grouping.listed)[rank];
    default:
      return 0;
  }
}

}  // namespace

Team team_of(const Grouping& grouping, const std::vector<Seat>& seats, int rank) {
  Team team;
  for (int other = 0; other < static_cast<int>(seats.size()); ++other) {
    if (color_of(grouping, seats[other], other) != color_of(grouping, seats[rank], rank)) continue;
    if (other == rank) team.rank = team.size();
    team.members.push_back(other);
    team.hosts.push_back(seats[other].host);
  }
  return team;
}

Machine::Machine(World& world, double patience_s) : world_(world) {
  HostName own{.leader = world.host_leader()};
  gethostname(own.text.data(), own.text.size() - 1);
  std::map<int, HostInfo> hosts;
  for (const HostName& name : world.all_gather(own)) {
    HostInfo& host = hosts.try_emplace(name.leader, HostInfo{name.text.data(), {}}).first->second;
    host.ranks.push_back(static_cast<int>(seats_.size()));
    seats_.push_back({name.leader, static_cast<int>(host.ranks.size()) - 1});
  }
  host_ = make_host_device(static_cast<int>(hosts[own.leader].ranks.size()));
  for (auto& entry : hosts) hosts_.push_back(std::move(entry.second));
  place_on_gpus(patience_s);
}

void Machine::place_on_gpus(double patience_s) {
  own_progress.enter("opening the GPUs");
  try {
    world_.together([&] { gpu_ = open_gpu(seats_[world_.rank()].local_rank, patience_s); });
  } catch (const SharedFailure& failure) {
    if (!failure.is_plain_absence()) throw;
    gpu_.reset();
    no_gpu_reason_ = failure.what();
    return;
  }
  const std::vector<GpuFacts> all = world_.all_gather(gpu_->facts());
  std::map<std::string, size_t> by_uuid;
  for (const HostInfo& host : hosts_) {
    for (const int rank : host.ranks) {
      const GpuFacts& facts = all[rank];
      const auto [known, fresh] = by_uuid.emplace(facts.uuid.data(), gpus_.size());
      if (fresh) {
        gpus_.push_back({facts.uuid.data(),
                         facts.name.data(),
                         host.name,
                         facts.pci_bus_id.data(),
                         fmt::format("{}.{}", facts.major, facts.minor),
                         facts.sms,
                         facts.memory_bytes,
                         true,
                         {}});
      }
      GpuInfo& gpu = gpus_[known->second];
      gpu.mps = gpu.mps && facts.mps;
      gpu.ranks.push_back(rank);
      seats_[rank].gpu = gpu.ranks.front();
    }
  }
  if (seats_[world_.rank()].gpu == world_.rank()) gpu_clocks_ = GpuClocks(gpu_->facts().uuid.data());
  sms_per_rank_ = INT_MAX;
  for (const GpuInfo& gpu : gpus_) {
    const auto sharing = static_cast<int>(gpu.ranks.size());
    ranks_per_gpu_ = std::max(ranks_per_gpu_, sharing);
    sms_per_rank_ = std::min(sms_per_rank_, gpu.sms / sharing);
  }
}

const std::string& Machine::host_name(int rank) const {
  const auto is_its = [&](const HostInfo& host) { return host.ranks.front() == seats_[rank].host; };
  return std::find_if(hosts_.begin(), hosts_.end(), is_its)->name;
}

void Machine::describe(RunInfo& run) const {
  run.ranks = world_.size();
  run.shared_gpu = ranks_per_gpu_ > 1;
  run.hosts = hosts_;
  run.gpus = gpus_;
}

}  // namespace ringside
