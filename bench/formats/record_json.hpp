// Writes and reads, as JSON, any record that has a `visit_fields`. Reading throws InputError.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "bench/formats/json.hpp"
#include "bench/formats/report_fields.hpp"
#include "bench/model/errors.hpp"

namespace ringside {

// Digits past these are noise, and would double the size of a report.
inline double rounded(double value) { return std::strtod(fmt::format("{:.7g}", value).c_str(), nullptr); }

class RecordWriter {
 public:
  template <class T>
  static Json write(const T& value) {
    if constexpr (std::is_enum_v<T>) {
      return name_of(value);
    } else if constexpr (std::is_floating_point_v<T>) {
      return rounded(value);
    } else if constexpr (requires(RecordWriter & writer) { visit_fields(value, writer); }) {
      RecordWriter writer;
      visit_fields(value, writer);
      return std::move(writer.object_);
    } else {
      return value;
    }
  }

  template <class T>
  static Json write(const std::vector<T>& values) {
    Json list = Json::array();
    for (const T& value : values) list.push_back(write(value));
    return list;
  }

  static Json write(const Fields& fields) {
    Json object = Json::object();
    for (const auto& [name, value] : fields)
      object[name] = std::visit([](const auto& v) { return Json(v); }, value);
    return object;
  }

  static Json write(const std::vector<PhaseResult>& phases) {
    Json object = Json::object();
    for (const PhaseResult& phase : phases) object[phase.name] = write(phase);
    return object;
  }

  template <class T>
  static Json write(const std::optional<T>& value) {
    return value ? write(*value) : Json();
  }

  void operator()(const char* name, const auto& value) { object_[name] = write(value); }
  void required(const char* name, const auto& value) { (*this)(name, value); }
  void exact(const char* name, double value) { object_[name] = value; }

  void unless_empty(const char* name, const auto& value) {
    if (!value.empty()) required(name, value);
  }

  template <class T>
  void unless_empty(const char* name, const std::optional<T>& value) {
    if (value) required(name, value);
  }

  void unless_empty(const char* name, Cause cause) {
    if (cause != Cause::None) required(name, cause);
  }

  void reserve(std::initializer_list<const char*> names) {
    for (const char* name : names) object_[name] = nullptr;
  }

  void metrics(const Metrics& metrics) {
    for (const Metric metric : Metric::all()) {
      const MetricInfo& info = metric.info();
      if (const std::optional<double> value = metrics.get(metric))
        object_[info.name] =
            info.kind == MetricInfo::Kind::Whole ? Json(std::llround(*value)) : write(*value);
    }
  }

  void embedded_json(const char* name, const std::string& text) {
    object_[name] = text.empty() ? Json() : parse_json(text, name);
  }

 private:
  Json object_ = Json::object();
};

class RecordReader {
 public:
  explicit RecordReader(const Json& object) : object_(object) { expect(object.is_object(), "an object"); }

  template <class T>
  static void read(const Json& json, T& value) {
    if constexpr (std::is_enum_v<T>) {
      expect(json.is_string(), "a string");
      value = parse_enum<T>("value", json.get<std::string>());
    } else if constexpr (requires(RecordReader & reader) { visit_fields(value, reader); }) {
      RecordReader reader(json);
      visit_fields(value, reader);
    } else if constexpr (std::is_same_v<T, bool>) {
      expect(json.is_boolean(), "true or false");
      json.get_to(value);
    } else if constexpr (std::is_integral_v<T>) {
      value = whole<T>(json);
    } else if constexpr (std::is_floating_point_v<T>) {
      expect(json.is_number(), "a number");
      json.get_to(value);
    } else {
      expect(json.is_string(), "a string");
      json.get_to(value);
    }
  }

  template <class T, size_t N>
  static void read(const Json& json, std::array<T, N>& values) {
    if (!json.is_array() || json.size() != N) throw InputError("expected a list of {}", N);
    for (size_t i = 0; i < N; ++i) read(json[i], values[i]);
  }

  template <class T>
  static void read(const Json& json, std::optional<T>& value) {
    read(json, value.emplace());
  }

  template <class T>
  static void read(const Json& json, std::vector<T>& values) {
    expect(json.is_array(), "a list");
    values.reserve(json.size());
    for (const Json& item : json) read(item, values.emplace_back());
  }

  // A later release may know more causes.
  static void read(const Json& json, Cause& cause) {
    expect(json.is_string(), "a string");
    const auto& name = json.get_ref<const std::string&>();
    if (std::ranges::count(kNames<Cause>, name) > 0) cause = parse_enum<Cause>("cause", name);
  }

  static void read(const Json& json, Fields& fields) {
    expect_names(json);
    for (const auto& [name, value] : json.items()) {
      if (value.is_boolean()) {
        fields.emplace_back(name, value.get<bool>());
      } else if (fits<int64_t>(value)) {
        fields.emplace_back(name, value.get<int64_t>());
      } else if (value.is_number()) {
        fields.emplace_back(name, value.get<double>());
      } else {
        fields.emplace_back(name, value.is_string() ? value.get<std::string>() : dump_json(value));
      }
    }
  }

  static void read(const Json& json, std::vector<PhaseResult>& phases) {
    expect_names(json);
    for (const auto& [name, value] : json.items()) {
      phases.emplace_back().name = name;
      read(value, phases.back());
    }
  }

  void operator()(const char* name, auto& value) {
    if (has(name)) naming(name, [&] { read(object_.at(name), value); });
  }

  void required(const char* name, auto& value) {
    if (!has(name)) throw InputError("'{}' is missing", name);
    (*this)(name, value);
  }

  void exact(const char* name, double& value) { required(name, value); }
  void unless_empty(const char* name, auto& value) { (*this)(name, value); }
  void reserve(std::initializer_list<const char*> /*names*/) {}

  void metrics(Metrics& metrics) {
    for (const Metric metric : Metric::all()) {
      const MetricInfo& info = metric.info();
      if (!has(info.name)) continue;
      if (int64_t whole = 0; info.kind == MetricInfo::Kind::Whole) (*this)(info.name, whole);  // or it throws
      double value = 0;
      (*this)(info.name, value);
      metrics.set(metric, value);
    }
  }

  void embedded_json(const char* name, std::string& text) {
    if (has(name)) text = dump_json(object_.at(name));
  }

 private:
  static void expect(bool holds, const char* what) {
    if (!holds) throw InputError("expected {}", what);
  }

  // These are found by linear search from here on.
  static void expect_names(const Json& json) {
    constexpr size_t kMostNames = 4096;
    expect(json.is_object(), "an object");
    if (json.size() > kMostNames) throw InputError("it has over {} keys", kMostNames);
  }

  template <class T>
  static bool fits(const Json& json) {
    if (json.is_number_unsigned()) return std::in_range<T>(json.get<uint64_t>());
    return json.is_number_integer() && std::in_range<T>(json.get<int64_t>());
  }

  // A script that edits a report may write 4 as 4.0.
  template <class T>
  static T whole(const Json& json) {
    if (fits<T>(json)) return json.get<T>();
    const double value = json.is_number_float() ? json.get<double>() : NAN;
    if (std::abs(value) <= 0x1p53 && value == std::floor(value) &&
        std::in_range<T>(static_cast<int64_t>(value)))
      return static_cast<T>(value);
    throw InputError("expected a whole number in range, not {}", dump_json(json).substr(0, 40));
  }

  bool has(const char* name) const {
    const auto found = object_.find(name);
    return found != object_.end() && !found->is_null();
  }

  const Json& object_;
};

}  // namespace ringside
