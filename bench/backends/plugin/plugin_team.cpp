#include "bench/backends/plugin/plugin_team.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "bench/runtime/settings.hpp"

namespace ringside {
namespace {

// A round takes the greatest of each.
enum RoundWord : size_t { kLeft, kBytes, kMinusBytes };

std::string_view text_of(const ringside_reason& reason) {
  const std::string_view text = trim({reason.text, strnlen(reason.text, sizeof reason.text)});
  return text.empty() ? "it gave no reason" : text;
}

const char* mpi_library() {
  static const std::string text = field_text(host_versions(), "mpi");
  return text.c_str();
}

}  // namespace

PluginTeam::PluginTeam(Machine& machine, const Team& team, std::string name, PluginTeam* whole)
    : world_(machine.world()),
      whole_(whole),
      name_(std::move(name)),
      team_(team),
      rounds_(world_.split(team.members.front(), team.rank)),
      plugins_own_(world_.split(team.members.front(), team.rank)),
      trouble_(whole != nullptr ? whole->trouble_ : own_trouble_) {
  trouble_ = Trouble::None;
  MPI_Comm_set_errhandler(rounds_.get(), MPI_ERRORS_ARE_FATAL);
  for (const int member : team.members) gpus_.push_back(machine.seats()[member].gpu);
  view_ = {.struct_size = sizeof view_,
           .rank = team.rank,
           .size = team.size(),
           .world_ranks = team_.members.data(),
           .hosts = team_.hosts.data(),
           .gpus = gpus_.data(),
           .all_gather =
               [](const ringside_team* view, const void* own, void* all, size_t bytes) {
                 return static_cast<PluginTeam*>(view->internal)->all_gather(own, all, bytes);
               },
           .barrier = [](const ringside_team* view) { return view->all_gather(view, nullptr, nullptr, 0); },
           .mpi_comm = MPI_Comm_c2f(plugins_own_.get()),
           .mpi_library = mpi_library(),
           .internal = this};
}

PluginTeam::~PluginTeam() { settle(); }

void PluginTeam::set_up(const char* function, const PluginCall& call) {
  const ringside_status status = invoke(call);
  leave();
  // An abandoned rank reports nothing at first, since the one that left has the cause.
  world_.together([&] {
    if (trouble_ == Trouble::Abandoned) return;
    if (trouble_ == Trouble::None && status == RINGSIDE_SKIP)
      throw Unsupported("{}: {}", name_, text_of(reason_));
    if (trouble_ != Trouble::None || status != RINGSIDE_OK) throw error(function, status);
  });
  world_.together([&] {
    if (trouble_ == Trouble::Abandoned) throw error(function, status);
  });
  settle();
}

void PluginTeam::tear_down(const std::function<void()>& call) {
  settle();
  call();
  settle();
}

ringside_status PluginTeam::note_exception() {
  try {
    throw;
  } catch (const std::exception& thrown) {
    std::snprintf(reason_.text, sizeof reason_.text, "it threw an exception: %s", thrown.what());
  } catch (...) {
    std::snprintf(reason_.text, sizeof reason_.text, "it threw an exception");
  }
  return RINGSIDE_ERROR;
}

ringside_status PluginTeam::all_gather(const void* own, void* all, size_t bytes) {
  if (left_) return RINGSIDE_ERROR;
  const auto size = static_cast<int64_t>(std::min<size_t>(bytes, INT64_MAX));
  start_round(false, size);
  MPI_Wait(&request_, MPI_STATUS_IGNORE);
  left_ = round_[kLeft] != 0;
  const Trouble found = left_                                    ? Trouble::Abandoned
                        : round_[kBytes] != -round_[kMinusBytes] ? Trouble::UnequalSizes
                        : size > INT_MAX                         ? Trouble::TooLarge
                                                                 : Trouble::None;
  if (found != Trouble::None) {
    if (trouble_ == Trouble::None) trouble_ = found;
    return RINGSIDE_ERROR;
  }
  const auto count = static_cast<int>(size);
  const bool in_place = own == static_cast<char*>(all) + team_.rank * bytes;
  if (count > 0)
    MPI_Allgather(in_place ? MPI_IN_PLACE : own, count, MPI_BYTE, all, count, MPI_BYTE, rounds_.get());
  return RINGSIDE_OK;
}

// Rounds do not block, so that a rank can leave without waiting for peers that make no further call.
void PluginTeam::start_round(bool leaving, int64_t bytes) {
  round_ = {leaving ? 1 : 0, bytes, -bytes};
  MPI_Iallreduce(MPI_IN_PLACE, round_.data(), static_cast<int>(round_.size()), MPI_INT64_T, MPI_MAX,
                 rounds_.get(), &request_);
}

void PluginTeam::leave() {
  for (PluginTeam* team = this; team != nullptr; team = team->whole_) {
    if (!std::exchange(team->left_, true)) team->start_round(true, 0);
  }
}

void PluginTeam::settle() {
  leave();
  for (PluginTeam* team = this; team != nullptr; team = team->whole_) {
    MPI_Wait(&team->request_, MPI_STATUS_IGNORE);
    team->left_ = false;
  }
}

void PluginTeam::fail(const char* function, ringside_status status) {
  leave();
  if (trouble_ == Trouble::Abandoned) world_.agree();  // throws the failure of the rank that left
  throw error(function, status);
}

std::runtime_error PluginTeam::error(const char* function, ringside_status status) const {
  std::string cause(text_of(reason_));
  if (status == RINGSIDE_SKIP) cause += " (only open and prepare can skip)";
  if (trouble_ == Trouble::Abandoned) cause = "some ranks returned while others called all_gather or barrier";
  if (trouble_ == Trouble::UnequalSizes) cause = "the ranks called all_gather with different sizes";
  if (trouble_ == Trouble::TooLarge) cause = "all_gather takes less than 2 GiB from a rank";
  return std::runtime_error(fmt::format("plugin {} failed in {}: {}", name_, function, cause));
}

}  // namespace ringside
