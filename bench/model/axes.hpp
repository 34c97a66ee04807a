// The axes of a sweep. Each is declared once, in axes.cpp; its config key, flag, help text, schema entry,
// place in a case id and CSV column follow from that.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "bench/model/case.hpp"
#include "bench/model/fields.hpp"

namespace ringside {

// The files that an axis value can name. Each call throws InputError.
class AxisFiles {
 public:
  virtual ~AxisFiles() = default;
  virtual ModelShape model(const std::string& path) = 0;
  virtual Traffic traffic(const std::string& path) = 0;
  virtual Routing routing(const std::string& path) = 0;
  virtual std::shared_ptr<const CallOrder> order(const std::string& path) = 0;
  // Where a file that is not read here lies, as an absolute path.
  virtual std::string locate(const std::string& path) = 0;
};

using Setter = std::function<void(Case&)>;

struct Axis {
  enum class Type : uint8_t { Choice, Switch, Whole, Real, Text };
  enum class InId : uint8_t {
    Leading,    // in the fixed part of the id
    IfChanged,  // after it, where the value is not the default
    Never
  };
  using Applies = bool (*)(const Case&);

  std::string_view name;
  std::string_view help;
  Type type = Type::Text;
  InId in_id = InId::IfChanged;
  // Whether the axis means anything to a case. It may look only at axes earlier in `axes()`.
  Applies applies = nullptr;
  std::span<const std::string_view> choices;
  std::function<Setter(std::string_view text, AxisFiles& files)> parse;  // throws InputError
  std::function<Value(const Case&)> get;                                 // empty where other axes report it

  // Its name among a report's `params`.
  [[nodiscard]] std::string_view param() const { return name == "size" ? "size_bytes" : name; }
};

std::span<const Axis> axes();

// Throws InputError with the nearest valid name.
const Axis& find_axis(std::string_view name);

// For example "all_reduce/peer/device/ranks=4/size=1048576/dtype=bf16".
std::string case_id(const Case& c);

// The value of every axis that applies.
Fields case_params(const Case& c);

}  // namespace ringside
