// An operation: all that the planner and the sampler know of it. op_table.cpp lists them.
#pragma once

#include <span>

#include "bench/model/case.hpp"
#include "bench/ops/axes.hpp"

namespace ringside {

class Device;
class Workload;

// An operation goes to the backends that have its reach.
enum class Reach : uint8_t { Team, OneRank };

// Which of the axes that several families share mean something to a case.
struct SharedAxes {
  bool size = false;  // and `count`
  bool dtype = false;
  bool seed = false;
  bool group = false;
  bool fused = false;
  bool algorithm = false;  // any backend that runs on the GPU may have several
};

// A case's size among some number of ranks.
struct Extent {
  int64_t count = 0;  // the library call's own element count
  int64_t size_bytes = 0;
};

// Why a case cannot run among some number of ranks. Empty where it can.
struct Misfit {
  std::string reason;
  std::string advice;
};

// The definition of a collective. Its pieces, buffers, checks and bytes all follow from this.
struct Collective {
  enum class Flow : uint8_t { AmongAll, FromRoot, ToRoot, Ring, Pairs, None };
  Flow flow = Flow::AmongAll;
  bool reduces = false;  // a target gets the reduction of what its sources send
  bool splits = false;   // a source's input has a part for each target
  bool joins = false;    // a target's output has a part from each source
  bool uneven = false;   // the parts' sizes come from the axis `traffic`
};

// Only `name`, `shared` and `workload` must be given.
struct OpType {
  std::string_view name;
  Reach reach = Reach::Team;
  std::optional<Collective> collective;
  DataType dtype = DataType::F32;  // where a sweep names none

  // Its own axes, over the struct in `Case::own`. Operations that have the same function are a family.
  std::vector<Axis> (*axes)() = nullptr;
  SharedAxes (*shared)(const Case&) = nullptr;
  Extent (*extent)(const Case&, int ranks) = nullptr;
  Fields (*lead)(const Case&) = nullptr;  // the fixed part of an id, after the rank count

  void (*settle)(Case&) = nullptr;       // fills in what one axis takes from another
  void (*check)(const Case&) = nullptr;  // throws InputError where no number of ranks could run the case
  Misfit (*misfit)(const Case&, int ranks) = nullptr;

  // The cases that run side by side, each on a stream of its own. Without this there is only the case itself.
  std::vector<Case> (*lanes)(const Case&) = nullptr;

  // Collective over the world. Throws Unsupported where the case is to be skipped.
  std::unique_ptr<Workload> (*workload)(const Case&, const Team&, Device&) = nullptr;
};

const OpType& op_type(Op op);
std::span<const OpType> op_types();
std::span<const std::string_view> op_names();
inline std::string_view name_of(Op op) { return op_type(op).name; }

// Zero for an operation that has no size.
inline Extent extent_of(const Case& c, int ranks) {
  const auto extent = op_type(c.op).extent;
  return extent == nullptr ? Extent{} : extent(c, ranks);
}

// The `lead` of an operation that has a size.
Fields size_lead(const Case& c);

}  // namespace ringside
