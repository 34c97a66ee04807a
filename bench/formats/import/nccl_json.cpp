// The file that nccl-tests writes with -J.

#include "bench/formats/import/nccl_table.hpp"
#include "bench/formats/json.hpp"
#include "bench/model/secrets.hpp"

namespace ringside {
namespace {

// Null where there is no such member.
const Json& member(const Json& object, const std::string& key) {
  static const Json absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

// The file has numbers in strings too: a padded root, and "nan".
std::optional<double> number_of(const Json& value) {
  if (value.is_number()) return number_in(dump_json(value));
  return value.is_string() ? number_in(trim(value.get_ref<const std::string&>())) : std::nullopt;
}

int64_t whole_of(const Json& value, int64_t most, int64_t otherwise) {
  const double number = number_of(value).value_or(-1);
  return number >= 0 && number <= static_cast<double>(most) ? static_cast<int64_t>(number) : otherwise;
}

int count_of(const Json& object, const std::string& key, int otherwise) {
  return static_cast<int>(whole_of(member(object, key), 1 << 24, otherwise));
}

std::string text_of(const Json& value) { return value.is_string() ? value.get<std::string>() : ""; }
bool is_false(const Json& value) { return value == false || value == "false"; }

void read_setup(const Json& json, NcclTable& table) {
  RunInfo& run = table.report.run;
  for (const Json& argument : member(json, "args")) run.command.push_back(text_of(argument));
  if (!run.command.empty()) table.program = run.command[0];
  for (const Json& entry : member(json, "env")) record_setting(run.environment, text_of(entry));
  constexpr size_t kMostSettings = 1000;
  if (run.environment.size() > kMostSettings)
    throw InputError("it has over {} tuning settings", kMostSettings);
  if (const int code = count_of(json, "nccl_version", 0))
    run.versions.emplace_back("nccl", nccl_version_text(code));
  const Json& config = member(json, "config");
  const auto product = [&](const char* a, const char* b) {
    return int64_t{count_of(config, a, 1)} * count_of(config, b, 1);
  };
  table.warmup = count_of(config, "warmup_iters", -1);
  table.batch = static_cast<int>(whole_of(product("iterations", "aggregated_iterations"), INT32_MAX, -1));
  table.graph = count_of(config, "graph", 0) > 0;
  table.ranks_per_device = static_cast<int>(whole_of(product("nthreads", "ngpus"), 1024, 0));
  if (table.ranks_per_device == 0) throw InputError("its nthreads and ngpus are out of range");
  for (const Json& device : member(config, "devices")) {
    table.devices.push_back({count_of(device, "rank", 0), count_of(device, "group", 0),
                             text_of(member(device, "hostname")), text_of(member(device, "device_hex")),
                             text_of(member(device, "device_info"))});
  }
}

void read_half(const Json& row, const std::string& name, NcclTable& table) {
  constexpr int64_t kLargest = int64_t{1} << 46;
  const Json& half = member(row, name);
  if (half.is_null()) return;
  const bool cpu_time = half.contains("cpu_time");
  NcclTiming timing{whole_of(member(row, "size"), kLargest, -1),
                    whole_of(member(row, "count"), kLargest, -1),
                    text_of(member(row, "type")),
                    text_of(member(row, "redop")),
                    count_of(row, "root", -1),
                    name == "in_place",
                    {number_of(member(half, cpu_time ? "cpu_time" : "time")).value_or(-1)},
                    cpu_time,
                    number_of(member(half, "alg_bw")).value_or(0),
                    number_of(member(half, "bus_bw")).value_or(0),
                    number_of(member(half, "nwrong"))};
  if (timing.size_bytes < 0 || timing.count < 0 || timing.time_us.mean < 0) {
    return worsen(table.report, RunStatus::Incomplete, "a result has no size, count or time");
  }
  if (const Json& each = member(row, name + "_per_iter"); each.is_object()) {
    LoggedTime& time_us = timing.time_us;
    time_us.min = number_of(member(each, "min_us")).value_or(time_us.mean);
    time_us.max = number_of(member(each, "max_us")).value_or(time_us.mean);
    time_us.p99 = number_of(member(each, "p99_us")).value_or(time_us.mean);
  }
  table.timings.push_back(std::move(timing));
}

void read_outcome(const Json& json, Report& report) {
  const Json& bounds = member(json, "out_of_bounds");
  if (bounds.is_null()) worsen(report, RunStatus::Incomplete, "the run ended before its summary");
  if (is_false(member(bounds, "okay")) || count_of(bounds, "count", 0) > 0) {
    worsen(report, RunStatus::WrongData, "nccl-tests found values out of bounds");
  }
  for (const char* key : {"average_bus_bandwidth", "average_bus_bandwidith"}) {  // the second until 2026
    if (is_false(member(member(json, key), "okay")))
      worsen(report, RunStatus::Error, "nccl-tests found its bus bandwidth too low");
  }
  for (const Json& error : member(json, "errors")) {
    if (const std::string text = text_of(error); !trim(text).empty()) worsen(report, RunStatus::Error, text);
  }
}

}  // namespace

void read_nccl_tests_json(std::string_view text, Importer& importer) {
  const Json json = parse_json(text, "cut off, or more than one document");
  if (!json.contains("results") && !json.contains("nccl_version"))
    throw InputError("it is JSON, but not what nccl-tests writes with -J");
  NcclTable table;
  read_setup(json, table);
  for (const Json& row : member(json, "results")) {
    for (const char* half : {"out_of_place", "in_place"}) read_half(row, half, table);
  }
  read_outcome(json, table.report);
  add_nccl_table(std::move(table), importer);
}

}  // namespace ringside
