#include "bench/formats/import/import.hpp"

#include <fmt/core.h>

#include "bench/analysis/merge_tables.hpp"
#include "bench/cli/commands.hpp"
#include "bench/cli/output_file.hpp"
#include "bench/formats/escape.hpp"
#include "bench/formats/launch_folder.hpp"
#include "bench/formats/run_folder.hpp"
#include "bench/model/secrets.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

class ImportCommand : public Command {
 public:
  [[nodiscard]] std::string name() const override { return "import"; }
  [[nodiscard]] std::string summary() const override {
    return "Turn the output of nccl-tests, rccl-tests, OSU or mscclpp_ep_bench into a run";
  }

  std::vector<Option> options() override {
    return {
        {"FILE", "", "the tool's output, or the JSON of nccl-tests -J: one file or several", &files_, true},
        {"--out", "DIR", "the run's folder; repeated runs go into DIR/1, DIR/2, ...", &out_, true},
        {"--op", "OP", "where the file does not name it; a list gives one for each table", &op_},
        {"--ranks", "N", "where the file does not give it", &ranks_},
        {"--mode", "MODE", "file the cases under latency or throughput, however the tool measured", &mode_},
        {"--overwrite", "", "replace results that the folder already holds", &overwrite_}};
  }

  ExitCode run() override {
    const fs::path out = out_.value_or("");
    const Imported imported = import_files(files_, hints());
    std::vector<Report> runs = merge_tables(imported.tables);
    check_run_folder("--out", out, files_);
    for (size_t i = 0; runs.size() > 1 && i < runs.size(); ++i)
      check_run_folder("--out", out / std::to_string(i + 1), files_);
    const FolderLock lock(out, overwrite_ || holds_run(out));  // each launch's own covers only its subfolder
    // Leftovers of another shape would be read together with the new runs, or in place of them.
    const size_t launches = launch_folders(out).size();
    if (runs.size() == 1 ? launches > 0 && !holds_run(out)
                         : holds_run(out) || launches > (overwrite_ ? runs.size() : 0)) {
      throw InputError(fmt::format("{} already holds other results; choose another --out", out.string()));
    }
    for (const std::string& note : imported.notes) fmt::print(stderr, "ringside: {}\n", plain_text(note));
    ExitCode result = ExitCode::Ok;
    for (size_t i = 0; i < runs.size(); ++i) {
      Report& report = runs[i];
      report.run.name = files_.size() == 1 ? fs::path(files_[0]).stem().string() : "import";
      for (CaseResult& each : report.cases) {  // several rows' figures are over those samples
        if (each.samples > 1)
          std::erase_if(each.resolved, [](const auto& f) { return f.first == "unknown"; });
      }
      const RunFolder folder(runs.size() == 1 ? out : out / std::to_string(i + 1), overwrite_);
      folder.start(report.run);
      for (const CaseResult& each : report.cases) folder.append(each);
      folder.finish(report);
      fmt::print("{}: {} cases, {}{}{}\n", folder.path().string(), report.cases.size(),
                 name_of(report.status), report.reason.empty() ? "" : ": ",
                 plain_text(without_secrets(report.reason)));
      result = graver(result, exit_code_for(report.status));
    }
    return result;
  }

 private:
  [[nodiscard]] ImportHints hints() const {
    constexpr int64_t kMostRanks = 1 << 16;
    ImportHints hints;
    if (op_) {
      for (const std::string_view name : split(*op_, ','))
        hints.ops.push_back(parse_enum<Op>("operation", name));
    }
    if (mode_) hints.mode = parse_enum<Mode>("mode", *mode_);
    if (ranks_) {
      const int64_t ranks = whole_option("--ranks", *ranks_, 1, kMostRanks);
      hints.ranks = static_cast<int>(ranks);
    }
    return hints;
  }

  std::vector<std::string> files_;
  std::optional<std::string> out_, op_, ranks_, mode_;
  bool overwrite_ = false;
};

}  // namespace

std::unique_ptr<Command> make_import_command() { return std::make_unique<ImportCommand>(); }

}  // namespace ringside
