#include "bench/results/tune_runs.hpp"

#include "bench/formats/escape.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/tuning/tuning_output.hpp"
#include "bench/results/launch_sets.hpp"

namespace ringside {

void clear_outputs(const TuneRequest& request) {
  std::vector<std::string> taken = request.runs;
  for (const auto& [flag, path] : {Output{"--out", request.table}, Output{"--settings", request.settings}}) {
    if (!path) continue;
    if (request.json == path) throw InputError("--json and {} name the same file", flag);
    check_output(flag, path, taken);
    taken.push_back(*path);
  }
  clear_outputs({{"--json", request.json}}, taken);
}

ExitCode tune_runs(const TuneRequest& request, const Console& console) {
  LaunchSet set = read_each_once(request.runs);
  for (const std::string& filter : request.only) naming("--only", [&] { keep_only(set, filter); });
  ExitCode code = ExitCode::Ok;
  for (const auto& [path, report] : set.launches) {
    if (report.status == RunStatus::Ok) continue;
    console.complain(plain_text(fmt::format("{}: {}: {}", path, name_of(report.status), report.reason)));
    code = graver(code, exit_code_for(report.status));
  }
  const Tuning tuning = tune(set, request.options);
  console.out << tuning_to_text(tuning) << std::flush;
  if (request.json) write_file(*request.json, tuning_to_json(tuning));
  if (tuning.launches_needed > 0) {
    console.out << (request.table ? "no table was written\n" : "no settings were written\n");
    return graver(code, ExitCode::Inconclusive);
  }
  if (request.settings) write_file(*request.settings, tuning_to_settings(tuning));
  if (request.table)
    write_file(*request.table, request.options.full ? full_table_to_csv(tuning) : wins_to_csv(tuning));
  return code;
}

}  // namespace ringside
