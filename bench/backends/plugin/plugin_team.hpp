// The team that a plugin is given, and how its ranks get through one of the plugin's functions together.
//
// A plugin may return on one rank while the others wait for it in `all_gather`. So each such call begins with
// a round in which the ranks say what they are doing, and a rank that has returned takes part in one more.
#pragma once

#include <array>
#include <functional>

#include "bench/backends/plugin/include/ringside/backend.h"
#include "bench/runtime/machine.hpp"

namespace ringside {

using PluginCall = std::function<ringside_status(ringside_reason*)>;

class PluginTeam {
 public:
  // Collective over the world, as is destruction. `name` is the plugin's, for messages. A case's functions
  // may also wait in the team that `open` was given, so a case's team names it as `whole` and leaves both.
  PluginTeam(Machine& machine, const Team& team, std::string name, PluginTeam* whole = nullptr);
  PluginTeam(const PluginTeam&) = delete;
  PluginTeam& operator=(const PluginTeam&) = delete;
  ~PluginTeam();

  [[nodiscard]] const ringside_team* get() const { return &view_; }

  // For `open` and `prepare`. Collective over the world; a skip or an error anywhere throws on every rank.
  void set_up(const char* function, const PluginCall& call);

  // For `release` and `close`, which cannot fail. Collective over the world.
  void tear_down(const std::function<void()>& call);

  // For the calls that are timed: no rank hears from another unless one fails.
  template <class Call>
  void run(const char* function, Call call) {
    const ringside_status status = invoke(call);
    if (status != RINGSIDE_OK || trouble_ != Trouble::None) fail(function, status);
  }

 private:
  enum class Trouble : uint8_t { None, Abandoned, UnequalSizes, TooLarge };

  template <class Call>
  ringside_status invoke(const Call& call) {
    reason_.text[0] = '\0';
    try {
      return call(&reason_);
    } catch (...) {
      return note_exception();
    }
  }

  ringside_status note_exception();
  ringside_status all_gather(const void* own, void* all, size_t bytes);
  void start_round(bool leaving, int64_t bytes);
  void leave();
  void settle();
  [[noreturn]] void fail(const char* function, ringside_status status);
  [[nodiscard]] std::runtime_error error(const char* function, ringside_status status) const;

  World& world_;
  PluginTeam* whole_;
  std::string name_;
  Team team_;
  std::vector<int32_t> gpus_;
  Communicator rounds_;
  Communicator plugins_own_;
  ringside_team view_;
  ringside_reason reason_{};
  Trouble own_trouble_ = Trouble::None;
  Trouble& trouble_;   // the first in either team
  bool left_ = false;  // some rank has, so there are no more rounds until `settle`
  std::array<int64_t, 3> round_{};
  MPI_Request request_ = MPI_REQUEST_NULL;
};

}  // namespace ringside
