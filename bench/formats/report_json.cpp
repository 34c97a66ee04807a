#include "bench/formats/report_json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "bench/formats/json.hpp"
#include "bench/formats/report_fields.hpp"
#include "bench/model/errors.hpp"
#include "bench/model/job_total.hpp"
#include "bench/model/limits.hpp"
#include "bench/model/secrets.hpp"

namespace ringside {
namespace {

// A report has the second only where it names files of ranks, which a reader of the first would overlook.
constexpr int kWholeSchema = 1;
constexpr int kSchemaWithRankFiles = 2;

// Digits past these are noise, and would double the size of a report.
double rounded(double value) { return std::strtod(fmt::format("{:.7g}", value).c_str(), nullptr); }

class Writer {
 public:
  template <class T>
  static Json write(const T& value) {
    if constexpr (std::is_enum_v<T>) {
      return name_of(value);
    } else if constexpr (std::is_floating_point_v<T>) {
      return rounded(value);
    } else if constexpr (requires(Writer & writer) { visit_fields(value, writer); }) {
      Writer writer;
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
  void required(const char* name, const T& value) {
    object_[name] = write(value);
  }

  template <class T>
  void operator()(const char* name, const T& value) {
    required(name, value);
  }

  template <class T>
  void operator()(const char* name, const std::optional<T>& value) {
    object_[name] = value ? write(*value) : Json();
  }

  template <class T>
  void unless_empty(const char* name, const T& value) {
    if (!value.empty()) required(name, value);
  }

  void embedded_json(const char* name, const std::string& text) {
    object_[name] = text.empty() ? Json() : parse_json(text, name);
  }

 private:
  Json object_ = Json::object();
};

class Reader {
 public:
  explicit Reader(const Json& object) : object_(object) { expect(object.is_object(), "an object"); }

  template <class T>
  static void read(const Json& json, T& value) {
    if constexpr (std::is_enum_v<T>) {
      expect(json.is_string(), "a string");
      value = parse_enum<T>("value", json.get<std::string>());
    } else if constexpr (requires(Reader & reader) { visit_fields(value, reader); }) {
      Reader reader(json);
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
      if constexpr (std::is_same_v<T, std::string>) expect(json.is_string(), "a string");
      json.get_to(value);
    }
  }

  template <class T, size_t N>
  static void read(const Json& json, std::array<T, N>& values) {
    if (!json.is_array() || json.size() != N) throw InputError(fmt::format("expected a list of {}", N));
    for (size_t i = 0; i < N; ++i) read(json[i], values[i]);
  }

  template <class T>
  static void read(const Json& json, std::optional<T>& value) {
    T present{};
    read(json, present);
    value = present;
  }

  template <class T>
  static void read(const Json& json, std::vector<T>& values) {
    expect(json.is_array(), "a list");
    for (const Json& item : json) read(item, values.emplace_back());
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

  template <class T>
  void operator()(const char* name, T& value) {
    if (!has(name)) return;
    try {
      read(object_.at(name), value);
    } catch (const std::bad_alloc&) {
      throw;  // the file is not at fault
    } catch (const std::exception& error) {
      throw InputError(fmt::format("{}: {}", name, error.what()));
    }
  }

  template <class T>
  void required(const char* name, T& value) {
    if (!has(name)) throw InputError(fmt::format("'{}' is missing", name));
    (*this)(name, value);
  }

  template <class T>
  void unless_empty(const char* name, T& value) {
    (*this)(name, value);
  }

  void embedded_json(const char* name, std::string& text) {
    if (has(name)) text = dump_json(object_.at(name));
  }

 private:
  static void expect(bool holds, const char* what) {
    if (!holds) throw InputError(fmt::format("expected {}", what));
  }

  // These are found by linear search from here on.
  static void expect_names(const Json& json) {
    constexpr size_t kMostNames = 4096;
    expect(json.is_object(), "an object");
    if (json.size() > kMostNames) throw InputError(fmt::format("it has over {} keys", kMostNames));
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
    throw InputError(fmt::format("expected a whole number in range, not {}", dump_json(json).substr(0, 40)));
  }

  bool has(const char* name) const {
    const auto found = object_.find(name);
    return found != object_.end() && !found->is_null();
  }

  const Json& object_;
};

// Only the keys under `env` are names of variables.
void hide_secrets(Json& json, bool in_env = false) {
  if (json.is_string()) json = without_secrets(json.get_ref<const std::string&>());
  if (!json.is_structured()) return;
  for (auto member = json.begin(); member != json.end(); ++member) {
    const std::string key = json.is_object() ? member.key() : "";
    if (in_env && is_secret_name(key)) *member = kHidden;
    hide_secrets(*member, in_env || canonical_name(key) == "env");
  }
}

RunInfo recorded(RunInfo run) {
  remove_secrets(run);
  run.config_json = recorded_config(run.config_json);
  return run;
}

CaseResult recorded(CaseResult result) {
  remove_secrets(result);
  return result;
}

// Throws InputError that says what to do with another tool's output.
Json parse_report(std::string_view text, std::string_view source) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const std::string_view start =
      trim(text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
  const bool may_be_json = start.empty() || start.starts_with('{') || start.starts_with("//") ||
                           start.starts_with("/*") || start.find('\0') < 4;  // the last is UTF-16
  if (!may_be_json) {
    throw InputError(
        fmt::format("{0} is not a Ringside report; if it is a raw log of nccl-tests or another tool, make a "
                    "run of it with 'ringside import {0} --out DIR'",
                    source));
  }
  Json json = parse_json(text, source);
  if (!json.contains("schema") && (json.contains("results") || json.contains("nccl_version"))) {
    throw InputError(fmt::format(
        "{0} is not a Ringside report but a raw log, as nccl-tests writes with -J; make a run of it with "
        "'ringside import {0} --out DIR'",
        source));
  }
  return json;
}

}  // namespace

std::string recorded_config(const std::string& config_json) {
  if (config_json.empty()) return {};
  Json config = parse_json(config_json, "config");
  hide_secrets(config);
  return dump_json(config);
}

std::string case_to_json(const CaseResult& result) { return dump_json(Writer::write(recorded(result))); }

// A case takes one line, so that the file can be searched and compared as text.
std::string report_to_json(const Report& report) {
  const bool is_whole =
      std::ranges::all_of(report.cases, [](const CaseResult& result) { return result.ranks_file.empty(); });
  std::string text = fmt::format("{{\"schema\": {}, \"status\": \"{}\",\n",
                                 is_whole ? kWholeSchema : kSchemaWithRankFiles, name_of(report.status));
  if (!report.reason.empty())
    text += fmt::format("\"reason\": {},\n", dump_json(without_secrets(report.reason)));
  text += fmt::format("\"missed_expectations\": {},\n", cases_that_missed(report));
  Json jobs;
  for (const JobTotal& job : job_totals(report.cases)) {
    jobs.push_back({{"id", job.id},
                    {"time_us", job.time_us},
                    {"calls", job.calls},
                    {"untimed_calls", job.untimed_calls}});
  }
  if (!jobs.empty()) text += fmt::format("\"jobs\": {},\n", dump_json(jobs));
  text += fmt::format("\"run\": {},\n\"cases\": [", dump_json(Writer::write(recorded(report.run)), 1));
  const char* separator = "\n";
  for (const CaseResult& result : report.cases)
    text += std::exchange(separator, ",\n") + case_to_json(result);
  return text + "\n]}\n";
}

Report report_from_json(std::string_view text, std::string_view source) {
  const Json json = parse_report(text, source);
  try {
    Reader reader(json);
    int schema = 0;
    reader.required("schema", schema);
    if (schema != kWholeSchema && schema != kSchemaWithRankFiles) {
      throw InputError(fmt::format("its schema is {}, and this version reads {} and {}", schema, kWholeSchema,
                                   kSchemaWithRankFiles));
    }
    Report report;
    reader.required("status", report.status);
    reader("reason", report.reason);
    reader.required("run", report.run);
    reader.required("cases", report.cases);
    report.reason = without_secrets(report.reason);
    report.run = recorded(std::move(report.run));
    for (CaseResult& result : report.cases) remove_secrets(result);
    return report;
  } catch (const InputError& error) {
    throw InputError(fmt::format("{} is not a Ringside report: {}", source, error.what()));
  }
}

CaseResult case_from_json(std::string_view text, std::string_view source) {
  const Json json = parse_json(text, source);
  try {
    CaseResult result;
    Reader::read(json, result);
    return recorded(std::move(result));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{} is not a Ringside case: {}", source, error.what()));
  }
}

std::string topology_to_json(const Topology& topology, const std::vector<std::string>& findings) {
  return dump_json({{"schema", kWholeSchema}, {"findings", findings}, {"topology", Writer::write(topology)}},
                   1) +
         '\n';
}

Topology topology_from_json(std::string_view text, std::string_view source) {
  const Json json = parse_json(text, source);
  try {
    Topology topology;
    Reader(json.contains("run") ? json.at("run") : json).required("topology", topology);
    if (topology.empty()) throw InputError("it lists no host");
    return topology;
  } catch (const InputError& error) {
    throw InputError(fmt::format("{} holds no topology: {}", source, error.what()));
  }
}

std::vector<std::string> topology_findings_from_json(std::string_view text, std::string_view source) {
  const Json json = parse_json(text, source);
  std::vector<std::string> findings;
  Reader reader(json);
  reader("findings", findings);
  return findings;
}

}  // namespace ringside
