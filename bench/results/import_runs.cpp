#include "bench/results/import_runs.hpp"

#include <fmt/core.h>

#include "bench/analysis/pool.hpp"
#include "bench/formats/escape.hpp"
#include "bench/formats/launch_folder.hpp"
#include "bench/formats/run_folder.hpp"
#include "bench/model/secrets.hpp"

namespace ringside {

namespace fs = std::filesystem;

ExitCode import_runs(const ImportOptions& options, const Console& console) {
  const auto& [files, hints, name, overwrite] = options;
  const fs::path out = name;
  const Imported imported = import_files(files, hints);
  std::vector<Report> runs = merge_tables(imported.tables);
  check_run_folder("--out", out, files);
  for (size_t i = 0; runs.size() > 1 && i < runs.size(); ++i)
    check_run_folder("--out", out / std::to_string(i + 1), files);
  const FolderLock lock(out, overwrite || holds_run(out));  // each launch's own covers only its subfolder
  // Leftovers of another shape would be read together with the new runs, or in place of them.
  const size_t launches = launch_folders(out).size();
  if (runs.size() == 1 ? launches > 0 && !holds_run(out)
                       : holds_run(out) || launches > (overwrite ? runs.size() : 0)) {
    throw InputError("{} already holds other results; choose another --out", out.string());
  }
  for (const std::string& note : imported.notes) console.complain(plain_text(note));
  ExitCode result = ExitCode::Ok;
  for (size_t i = 0; i < runs.size(); ++i) {
    Report& report = runs[i];
    report.run.name = files.size() == 1 ? fs::path(files[0]).stem().string() : "import";
    for (CaseResult& each : report.cases) {  // several rows' figures are over those samples
      if (each.samples > 1) std::erase_if(each.resolved, [](const auto& f) { return f.first == "unknown"; });
    }
    const RunFolder folder(runs.size() == 1 ? out : out / std::to_string(i + 1), overwrite);
    folder.start(report.run);
    for (const CaseResult& each : report.cases) folder.append(each);
    folder.finish(report);
    console.out << fmt::format("{}: {} cases, {}{}{}\n", folder.path().string(), report.cases.size(),
                               name_of(report.status), report.reason.empty() ? "" : ": ",
                               plain_text(without_secrets(report.reason)));
    result = graver(result, exit_code_for(report.status));
  }
  return result;
}

}  // namespace ringside
