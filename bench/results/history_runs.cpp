#include "bench/results/history_runs.hpp"

#include "bench/analysis/history/history.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/history/accepted_file.hpp"
#include "bench/formats/history/history_output.hpp"
#include "bench/formats/html/page.hpp"
#include "bench/formats/run_folder.hpp"
#include "bench/results/diagnosis.hpp"
#include "bench/results/nights.hpp"
#include "bench/results/pages.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

History history_of(const HistoryRequest& request, const Console& console) {
  const fs::path folder = request.folder;
  if (holds_run(folder) || fs::is_regular_file(folder))
    throw InputError("{} is one run; name the folder that has a subfolder for each night", request.folder);
  History history = read_nights(named_subfolders(folder));
  std::vector<AcceptedLevel> accepted = read_accepted(folder);
  if (history.nights.empty())
    throw InputError("no subfolder of {} holds a run or its launches", request.folder);
  if (std::ranges::all_of(history.nights, [](const Night& night) {
        return night.readings.empty() && !links_of(night.path).empty();
      }))
    throw InputError("{} holds runs of links, which have no cases to follow; 'ringside diagnose' judges each",
                     request.folder);
  history.path = request.folder;
  history.threshold = request.threshold;
  judge_history(history, accepted);
  if (request.accept.empty()) return history;

  for (const std::string& which : request.accept)
    naming("--accept", [&] { accept_changes(history, which, accepted); });
  write_file(folder / kAcceptedFile, accepted_to_json(accepted));
  console.out << fmt::format("{} now lists {}.\n", (folder / kAcceptedFile).string(),
                             counted(accepted.size(), "case"));
  apply_accepted(history, accepted);
  return history;
}

}  // namespace

void clear_outputs(const HistoryRequest& request) {
  const fs::path accepted = fs::weakly_canonical(fs::absolute(request.folder) / kAcceptedFile);
  const std::initializer_list<Output> outputs{{"--json", request.json},
                                              {"--junit", request.junit},
                                              {"--markdown", request.markdown},
                                              {"--prometheus", request.prometheus},
                                              {"--html", request.html}};
  for (const auto& [flag, path] : outputs) {
    if (path && !path->empty() && fs::weakly_canonical(fs::absolute(*path)) == accepted)
      throw InputError("{} {}: that name is kept for the accepted changes", flag, *path);
  }
  clear_outputs(outputs, std::array{request.folder});
}

ExitCode report_history(const HistoryRequest& request, const Console& console) {
  History history = history_of(request, console);
  console.out << history_to_table(history) << std::flush;
  if (request.json) write_file(*request.json, history_to_json(history));
  if (request.junit) write_file(*request.junit, history_to_junit(history));
  if (request.markdown) write_file(*request.markdown, history_to_markdown(history));
  if (request.prometheus) write_file(*request.prometheus, history_to_prometheus(history));
  const ExitCode exit_code = history.exit_code;
  if (request.html) write_file(*request.html, page_to_html(history_page(std::move(history))));
  return exit_code;
}

}  // namespace ringside
