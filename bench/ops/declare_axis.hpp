// What a file needs to declare axes. Each of the builders completes `axis` for one member of a case, of its
// `tuning` or `sampling`, or of a family's own parameters.
#pragma once

#include <fmt/core.h>

#include "bench/model/errors.hpp"
#include "bench/ops/op.hpp"

namespace ringside {

using Role = Axis::Role;

// The axes that come before the families' own, and those that come after.
std::vector<Axis> first_common_axes();
std::vector<Axis> last_common_axes();

template <class... Args>
void require(bool holds, fmt::format_string<Args...> message, Args&&... args) {
  if (!holds) throw InputError(fmt::format(message, std::forward<Args>(args)...));
}

// For values that have parts, such as "zipf:1.2". They throw InputError.
void expect_form(bool holds, std::string_view text, std::string_view form);
int64_t parse_whole(std::string_view text, int64_t least = 1, int64_t most = 1 << 24);
double number_after_colon(std::string_view text, double fallback, double largest);

template <class Owner, class T, class SomeCase>
auto& member_of(SomeCase& c, T Owner::*member) {
  if constexpr (std::is_same_v<Owner, Case>) {
    return c.*member;
  } else if constexpr (std::is_same_v<Owner, BackendTuning>) {
    return c.tuning.*member;
  } else if constexpr (std::is_same_v<Owner, Sampling>) {
    return c.sampling.*member;
  } else if constexpr (std::is_const_v<SomeCase>) {
    return c.template get<Owner>().*member;
  } else {
    return c.template edit<Owner>().*member;
  }
}

// `read` turns text into the member's value, and `show` that into a report's.
template <class Member, class Read, class Show>
Axis text_axis(Axis axis, Member member, Read read, Show show) {
  axis.parse = [member, read](std::string_view text, AxisFiles& files) -> Setter {
    return [member, value = read(text, files)](Case& c) { member_of(c, member) = value; };
  };
  axis.get = [member, show](const Case& c) -> Value { return show(member_of(c, member)); };
  return axis;
}

template <class Owner, class Enum>
Axis choice_axis(Axis axis, Enum Owner::*member, std::span<const std::string_view> names = kNames<Enum>) {
  axis.type = Axis::Type::Choice;
  axis.choices = names;
  const auto read = [names, what = axis.name](std::string_view text, AxisFiles&) {
    return static_cast<Enum>(index_of_name(what, text, names));
  };
  return text_axis(axis, member, read,
                   [names](Enum value) { return std::string(names[static_cast<size_t>(value)]); });
}

template <class Owner>
Axis switch_axis(Axis axis, bool Owner::*member) {
  axis.type = Axis::Type::Switch;
  const auto read = [](std::string_view text, AxisFiles&) {
    return index_of_name("value", text, name_list("false", "true")) == 1;
  };
  return text_axis(axis, member, read, std::identity());
}

template <class Owner, class T>
Axis whole_axis(Axis axis, T Owner::*member, int64_t least, int64_t most) {
  axis.type = Axis::Type::Whole;
  const auto read = [=](std::string_view text, AxisFiles&) {
    return static_cast<T>(parse_whole(text, least, most));
  };
  return text_axis(axis, member, read, [](T value) { return int64_t{value}; });
}

template <class Owner>
Axis real_axis(Axis axis, double Owner::*member, double most) {
  axis.type = Axis::Type::Real;
  const auto read = [=](std::string_view text, AxisFiles&) {
    const double value = parse_number(text);
    require(value >= 0 && value <= most, "{} is not from 0 to {}", value, most);
    return value;
  };
  return text_axis(axis, member, read, std::identity());
}

// Runs `more` after each of the axis's setters.
Axis and_then(Axis axis, void (*more)(Case&));

}  // namespace ringside
