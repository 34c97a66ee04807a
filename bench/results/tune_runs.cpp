#include "bench/results/tune_runs.hpp"

#include "bench/formats/escape.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/tuning/tuning_output.hpp"
#include "bench/results/launch_sets.hpp"

namespace ringside {

void clear_outputs(const TuneRequest& request) {
  check_output("--out", request.table, request.runs);
  std::vector<std::string> taken = request.runs;
  taken.push_back(request.table);
  if (request.json == request.table) throw InputError("--json and --out name the same file");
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
    console.out << "no table was written\n";
    return graver(code, ExitCode::Inconclusive);
  }
  write_file(request.table, request.options.full ? full_table_to_csv(tuning) : wins_to_csv(tuning));
  return code;
}

}  // namespace ringside
