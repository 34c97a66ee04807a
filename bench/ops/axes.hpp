// The axes of a sweep. Each is declared once, in common_axes.cpp or beside its operation. Its config key,
// flag, help text, schema entry, place in a case id and CSV column follow from that.
#pragma once

#include <functional>
#include <span>

#include "bench/model/case.hpp"
#include "bench/model/fields.hpp"

namespace ringside {

inline constexpr int64_t kLargestBufferBytes = int64_t{1} << 40;

struct CallOrder;
struct ModelShape;
struct Routing;

// The files that an axis value can name. Each call throws InputError.
class AxisFiles {
 public:
  virtual ~AxisFiles() = default;
  virtual ModelShape model(const std::string& path) = 0;
  virtual std::shared_ptr<const NumberTable> traffic(const std::string& path) = 0;
  virtual Routing routing(const std::string& path) = 0;
  virtual std::shared_ptr<const CallOrder> order(const std::string& path) = 0;

  // Where a file that is not read here lies, as an absolute path.
  virtual std::string locate(const std::string& path) = 0;
};

using Setter = std::function<void(Case&)>;

struct Axis {
  enum class Type : uint8_t { Choice, Switch, Whole, Real, Text, Environment };

  // A case id lists an axis of the last three roles where its value is not the default.
  enum class Role : uint8_t {
    Lead,    // the operation puts it in the fixed part of the id
    Effort,  // how long to measure, or what the result weighs; it is in no id
    Place,   // what runs the case, and in which memory. Its default depends on the machine
    Call,    // which call is made
    Way,     // how the call is run or timed
    Tuning   // the same, and it means nothing to some backends
  };
  using Test = std::function<bool(const Case&)>;

  std::string_view name;
  std::string_view help;
  Test applies = [](const Case&) { return true; };  // it may look only at axes earlier in `axes()`
  Role role = Role::Call;
  bool innermost = false;  // it varies faster than the axes that are not
  bool governs = false;    // its value decides where other axes apply

  // Setting it discards the values that these were given further out. With `excludes`, it cannot be set
  // beside them.
  std::vector<std::string_view> replaces;
  bool excludes = false;

  // Each may be empty.
  std::string_view preset;  // the values to sweep where none are given
  Test fits;                // whether a case can take the value that has just been set
  Test reported;            // in place of `applies`: whether a report's `params` has it
  Test identifies;          // the same, for an id
  std::string_view param;   // its name among the `params`, where that is not `name`

  // The functions of declare_axis.hpp set these.
  Type type = Type::Text;
  std::span<const std::string_view> choices;
  std::function<Setter(std::string_view text, AxisFiles& files)> parse;  // throws InputError
  std::function<Value(const Case&)> get;                                 // empty where other axes report it

  [[nodiscard]] bool says_how() const { return role == Role::Place || role >= Role::Way; }
};

// In the order of a case id, and of expansion.
std::span<const Axis> axes();

// Throws InputError with the nearest valid name.
const Axis& find_axis(std::string_view name);

// For example "all_reduce/peer/device/ranks=4/size=1048576/dtype=bf16".
std::string case_id(const Case& c);

// The value of every axis that applies.
Fields case_params(const Case& c);

// Whether a value that could be a name or a path is a path.
bool names_a_file(std::string_view text);

// A value of the axis `group`. Throws InputError.
Grouping parse_grouping(std::string_view text);
std::string show_grouping(const Grouping& group);

// The name that stands for a plugin in a case id: "ring" for /opt/libring.so.2.
std::string plugin_name(const std::string& path);

template <class Rows>
std::vector<std::string_view> names_of_rows(const Rows& rows) {
  std::vector<std::string_view> names;
  for (const auto& row : rows) names.push_back(row.name);
  return names;
}

}  // namespace ringside
