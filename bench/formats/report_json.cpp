#include "bench/formats/report_json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "bench/formats/files.hpp"
#include "bench/formats/record_json.hpp"
#include "bench/model/limits.hpp"
#include "bench/model/secrets.hpp"
#include "bench/ops/job_total.hpp"
#include "bench/ops/step_cost.hpp"

namespace ringside {
namespace {

// A report has the second only where it names files of ranks, which a reader of the first would overlook.
constexpr int kWholeSchema = 1;
constexpr int kSchemaWithRankFiles = 2;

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
Json parse_report(std::string_view text, std::string_view source, const JsonStream& stream) {
  const std::string_view start = trim(without_byte_order_mark(text));
  const bool may_be_json = start.empty() || start.starts_with('{') || start.starts_with("//") ||
                           start.starts_with("/*") || start.find('\0') < 4;  // the last is UTF-16
  if (!may_be_json) {
    throw InputError(
        "{0} is not a Ringside report; if it is a raw log of nccl-tests or another tool, make a "
        "run of it with 'ringside import {0} --out DIR'",
        source);
  }
  Json json = parse_json(text, source, stream);
  if (!json.contains("schema") && (json.contains("results") || json.contains("nccl_version"))) {
    throw InputError(
        "{0} is not a Ringside report but a raw log, as nccl-tests writes with -J; make a run of it with "
        "'ringside import {0} --out DIR'",
        source);
  }
  return json;
}

CaseResult read_case(const Json& json) {
  CaseResult result;
  RecordReader::read(json, result);
  return recorded(std::move(result));
}

// Each case is taken as it is parsed, since release 0.1.0 listed every rank of a large job in every case.
Report read_report(std::string_view text, std::string_view source,
                   std::function<std::string_view()> more_text) {
  Report report;
  std::string first_fault;  // it waits, since another tool's file or a later schema is the better explanation
  const auto take = [&](const Json& item) {
    try {
      if (first_fault.empty()) report.cases.push_back(read_case(item));
    } catch (const InputError& error) {
      first_fault = error.what();
    }
  };
  const Json json =
      parse_report(text, source, {.more_text = std::move(more_text), .list = "cases", .take = take});
  naming(fmt::format("{} is not a Ringside report", source), [&] {
    RecordReader reader(json);
    int schema = 0;
    reader.required("schema", schema);
    if (schema != kWholeSchema && schema != kSchemaWithRankFiles) {
      throw InputError("its schema is {}, and this version reads {} and {}", schema, kWholeSchema,
                       kSchemaWithRankFiles);
    }
    reader.required("status", report.status);
    reader("reason", report.reason);
    reader("cause", report.cause);
    reader.required("run", report.run);
    reader.required("cases", report.cases);  // this only checks that the list was there
    if (!first_fault.empty()) throw InputError("cases: " + first_fault);
  });
  report.reason = without_secrets(report.reason);
  report.run = recorded(std::move(report.run));
  return report;
}

Json step_json(const StepCost::Share& share) {
  return {{"calls", share.calls},
          {"untimed_calls", share.untimed_calls},
          {"alone_us", share.alone_us},
          {"exposed_us", share.exposed_us}};
}

// A part of a step has no time of the whole, and no share of it.
Json step_json(const StepCost& cost, const StepInfo& step) {
  Json kinds = Json::object();
  for (const auto& [kind, share] : cost.communication) kinds[kind] = step_json(share);
  const bool whole = is_whole(cost, step) && cost.time_us() > 0;
  const auto if_whole = [&](double value) { return whole ? Json(value) : Json(); };
  return {{"id", cost.key.text()},
          {"time_us", if_whole(cost.time_us())},
          {"tokens_per_s_and_rank", if_whole(tokens_per_second_and_rank(step, cost.time_us()))},
          {"exposed_share", if_whole(cost.all_communication().exposed_us / cost.time_us())},
          {"bubble_us", if_whole(cost.bubble_us)},
          {"lacking_calls", cost.lacking_calls},
          {"compute", step_json(cost.compute)},
          {"communication", step_json(cost.all_communication())},
          {"by_parallelism", kinds}};
}

}  // namespace

std::string recorded_config(const std::string& config_json) {
  if (config_json.empty()) return {};
  Json config = parse_json(config_json, "config");
  hide_secrets(config);
  return dump_json(config);
}

std::string case_to_json(const CaseResult& result) {
  return dump_json(RecordWriter::write(recorded(result)));
}

// A case takes one line, so that the file can be searched and compared as text.
std::string report_to_json(const Report& report) {
  const bool is_whole =
      std::ranges::all_of(report.cases, [](const CaseResult& result) { return result.ranks_file.empty(); });
  std::string text = fmt::format("{{\"schema\": {}, \"status\": \"{}\",\n",
                                 is_whole ? kWholeSchema : kSchemaWithRankFiles, name_of(report.status));
  if (!report.reason.empty())
    text += fmt::format("\"reason\": {},\n", dump_json(without_secrets(report.reason)));
  if (report.cause != Cause::None) text += fmt::format("\"cause\": \"{}\",\n", name_of(report.cause));
  text += fmt::format("\"missed_expectations\": {},\n", cases_that_missed(report));
  Json jobs;
  for (const JobTotal& job : job_totals(report.cases)) {
    jobs.push_back({{"id", job.id},
                    {"time_us", job.time_us},
                    {"calls", job.calls},
                    {"untimed_calls", job.untimed_calls}});
  }
  if (!jobs.empty()) text += fmt::format("\"jobs\": {},\n", dump_json(jobs));
  if (const std::optional<StepInfo>& step = report.run.step) {
    Json costs = Json::array();
    for (const StepCost& cost : step_costs(report)) costs.push_back(step_json(cost, *step));
    text += fmt::format("\"step_costs\": {},\n", dump_json(costs));
  }
  text += fmt::format("\"run\": {},\n\"cases\": [", dump_json(RecordWriter::write(recorded(report.run)), 1));
  const char* separator = "\n";
  for (const CaseResult& result : report.cases)
    text += std::exchange(separator, ",\n") + case_to_json(result);
  return text + "\n]}\n";
}

Report report_from_json(std::string_view text, std::string_view source) {
  return read_report(text, source, {});
}

Report read_report_file(const std::filesystem::path& file) {
  FileReader reader(file, kLargestReportBytes);
  return read_report(reader.next(), file.string(), [&] { return reader.next(); });
}

CaseResult case_from_json(std::string_view text, std::string_view source) {
  const Json json = parse_json(text, source);
  return naming(fmt::format("{} is not a Ringside case", source), [&] { return read_case(json); });
}

std::string topology_to_json(const Topology& topology, const std::vector<std::string>& findings) {
  return dump_json(
             {{"schema", kWholeSchema}, {"findings", findings}, {"topology", RecordWriter::write(topology)}},
             1) +
         '\n';
}

Topology topology_from_json(std::string_view text, std::string_view source) {
  const Json json = parse_json(text, source, {.list = "cases", .take = [](const Json&) {}});
  return naming(fmt::format("{} holds no topology", source), [&] {
    Topology topology;
    RecordReader(json.contains("run") ? json.at("run") : json).required("topology", topology);
    if (topology.empty()) throw InputError("it lists no host");
    return topology;
  });
}

std::vector<std::string> topology_findings_from_json(std::string_view text, std::string_view source) {
  const Json json = parse_json(text, source);
  std::vector<std::string> findings;
  RecordReader reader(json);
  reader("findings", findings);
  return findings;
}

}  // namespace ringside
