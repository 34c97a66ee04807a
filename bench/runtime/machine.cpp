#include "bench/runtime/machine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <map>

#include "bench/runtime/progress.hpp"
#include "bench/system/host.hpp"

namespace ringside {
namespace {

struct HostName {
  std::array<char, HOST_NAME_MAX + 1> text{};
  int leader = 0;
};

}  // namespace

Team team_of(const Grouping& grouping, const std::vector<Seat>& seats, int rank) {
  const auto group_of = [&](int each) {
    return grouping.group_of(each, seats[each].host, seats[each].local_rank);
  };
  Team team;
  for (int other = 0; other < static_cast<int>(seats.size()); ++other) {
    if (group_of(other) != group_of(rank)) continue;
    if (other == rank) team.rank = team.size();
    team.members.push_back(other);
    team.hosts.push_back(seats[other].host);
  }
  return team;
}

Team Machine::team(const Grouping& grouping) {
  Team team = team_of(grouping, seats_, world_.rank());
  team.carry = [this, grouping, members = team.members.size()](std::span<const std::byte> sent,
                                                               std::span<std::byte> received) {
    if (world_.has_forked_ranks()) return carry_through_rank_0(grouping, sent, received);
    if (sent.size() > INT_MAX) throw Unsupported("setting it up needs more than MPI's int counts hold");
    MPI_Comm comm = communicator(grouping);
    world_.agree();
    const auto each = static_cast<int>(sent.size() / members);
    check_mpi(MPI_Alltoall(sent.data(), each, MPI_BYTE, received.data(), each, MPI_BYTE, comm),
              "setting up a case");
  };
  return team;
}

// Forked ranks have no communicator, so each sees what all have sent and takes its own parts.
void Machine::carry_through_rank_0(const Grouping& grouping, std::span<const std::byte> sent,
                                   std::span<std::byte> received) {
  std::vector<std::byte> own(sent.begin(), sent.end());
  own.resize(world_.max(own.size()));
  std::vector<std::byte> all;
  for (const std::vector<std::byte>& list : world_.gather(own))
    all.insert(all.end(), list.begin(), list.end());
  all = world_.broadcast(std::move(all));
  const Team team = team_of(grouping, seats_, world_.rank());
  const size_t each = sent.size() / team.members.size();
  auto to = received.begin();
  for (const int member : team.members)
    to = std::ranges::copy(std::span(all).subspan(member * own.size() + team.rank * each, each), to).out;
}

MPI_Comm Machine::communicator(const Grouping& grouping) {
  if (!communicator_ || grouping != last_grouping_) {
    communicator_.reset();
    const Team team = team_of(grouping, seats_, world_.rank());
    communicator_.emplace(world_.split(team.members.front(), team.rank));
    last_grouping_ = grouping;
  }
  return communicator_->get();
}

Machine::Machine(World& world, double patience_s) : world_(world) {
  HostName own{.leader = world.host_leader()};
  own_host_name().copy(own.text.data(), own.text.size() - 1);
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

// Collective. Returns why this rank has none.
std::string Machine::open_own_gpu(double patience_s) {
  std::string reason;
  GpuView view{.host = world_.host_leader()};
  try {
    const std::vector<std::string> uuids = visible_gpu_uuids();
    view.count = static_cast<int>(uuids.size());
    view.digest = std::hash<std::string>{}(fmt::format("{}", fmt::join(uuids, ",")));
  } catch (const std::exception& error) {
    reason = error.what();
  }
  const std::vector<GpuView> views = world_.all_gather(view);
  try {
    if (view.count > 0) gpu_ = open_gpu(choose_gpu(views, world_.rank()), patience_s);
  } catch (const std::exception& error) {
    reason = error.what();
  }
  return reason;
}

void Machine::go_without_gpus(const std::vector<int>& lacking, const std::string& own_reason) {
  has_gpu_hardware_ = world_.any(gpu_ || has_nvidia_hardware());
  gpu_.reset();
  no_gpu_reason_ = world_.broadcast(own_reason, lacking.front());
  if (!has_gpu_hardware_) return;
  ranks_without_gpu_ = lacking;
  no_gpu_reason_ = fmt::format("rank {} on {} has no usable GPU: {}", lacking.front(),
                               host_name(lacking.front()), no_gpu_reason_);
  if (lacking.size() == 1) return;
  std::vector<std::string_view> names;
  for (const HostInfo& host : hosts_) {
    const auto lacks = [&](int rank) { return std::ranges::binary_search(lacking, rank); };
    if (std::ranges::any_of(host.ranks, lacks)) names.push_back(host.name);
  }
  constexpr size_t kMostNamed = 16;
  no_gpu_reason_ += fmt::format("; {} of the {} ranks have none, on {}", lacking.size(), world_.size(),
                                fmt::join(std::span(names).first(std::min(kMostNamed, names.size())), ", "));
  if (names.size() > kMostNamed) no_gpu_reason_ += fmt::format(" and {} more", names.size() - kMostNamed);
}

void Machine::place_on_gpus(double patience_s) {
  own_progress.enter("opening the GPUs");
  const std::string own_reason = open_own_gpu(patience_s);
  const std::vector<GpuFacts> all = world_.all_gather(gpu_ ? gpu_->facts() : GpuFacts{});
  std::vector<int> lacking;
  for (int rank = 0; rank < world_.size(); ++rank) {
    if (all[rank].uuid[0] == 0) lacking.push_back(rank);
  }
  if (!lacking.empty()) return go_without_gpus(lacking, own_reason);
  has_gpu_hardware_ = true;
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
      gpu.sms = std::max(gpu.sms, facts.sms);  // MPS may show a rank only a part
      gpu.ranks.push_back(rank);
      seats_[rank].gpu = gpu.ranks.front();
    }
  }
  if (seats_[world_.rank()].gpu == world_.rank()) gpu_clocks_ = GpuClocks(gpu_->facts().uuid.data());
  sms_per_rank_ = std::ranges::min(all, {}, &GpuFacts::sms).sms;
  for (const GpuInfo& gpu : gpus_) {
    const auto sharing = static_cast<int>(gpu.ranks.size());
    ranks_per_gpu_ = std::max(ranks_per_gpu_, sharing);
    sms_per_rank_ = std::min(sms_per_rank_, gpu.sms / sharing);
  }
}

std::string Machine::gpu_problem() const {
  if (gpu_) return sharing_problem(gpus_);
  return has_gpu_hardware_ ? no_gpu_reason_ : "";
}

const std::string& Machine::host_name(int rank) const {
  const auto is_its = [&](const HostInfo& host) { return host.ranks.front() == seats_[rank].host; };
  return std::ranges::find_if(hosts_, is_its)->name;
}

void Machine::describe(RunInfo& run) const {
  run.ranks = world_.size();
  run.shared_gpu = ranks_per_gpu_ > 1;
  run.hosts = hosts_;
  run.gpus = gpus_;
}

}  // namespace ringside
