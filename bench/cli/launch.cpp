#include <fmt/core.h>

#include <cstdio>

#include "bench/cli/commands.hpp"
#include "bench/cli/process.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/launch_folder.hpp"
#include "bench/formats/run_folder.hpp"
#include "bench/model/limits.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPlaceholder = "{out}";

// One side of an interleaved launch, or the only one.
struct Series {
  fs::path folder;
  std::vector<std::string> words;  // with the placeholder where the launch's folder goes
  std::string script;              // for the shell, in place of `words`
  std::vector<std::string> environment;
  int64_t last_number = 0;
};

std::string replaced(std::string text, std::string_view what, std::string_view with) {
  for (size_t at = text.find(what); at != std::string::npos; at = text.find(what, at + with.size()))
    text.replace(at, what.size(), with);
  return text;
}

// The variable brings its own quotes, so the placeholder first leaves any that it is in.
std::string with_folder_variable(std::string script) {
  for (const char quote : {'\'', '"'}) {
    script = replaced(script, fmt::format("{0}{1}{0}", quote, kPlaceholder), kPlaceholder);
    script = replaced(script, fmt::format("{}{}/", quote, kPlaceholder),
                      fmt::format("{}{}/", kPlaceholder, quote));
  }
  return replaced(script, kPlaceholder, "\"$RINGSIDE_OUT\"");
}

// Launches of both shapes in one folder would hide each other from `report`.
void require_shape(const fs::path& out, bool two_sides) {
  const auto has_launches = [](const fs::path& folder) {
    const std::vector<fs::path> found = launch_folders(folder);
    return holds_run(folder) || std::any_of(found.begin(), found.end(), is_launch_number);
  };
  if (two_sides ? has_launches(out) : has_launches(out / "baseline") || has_launches(out / "candidate")) {
    throw InputError(fmt::format("{} holds {}; choose another --out", out.string(),
                                 two_sides ? "results of one command" : "a baseline or a candidate"));
  }
}

// Whether the command already says where the launch's folder goes. Throws InputError where it names another.
bool places_folder(const std::vector<std::string>& words) {
  const auto any = [&](auto holds) { return std::any_of(words.begin(), words.end(), holds); };
  const auto mentions = [&](std::string_view text) {
    return any([&](const std::string& word) { return word.find(text) != std::string::npos; });
  };
  if (mentions(kPlaceholder) || mentions("RINGSIDE_OUT")) return true;
  if (any([](const std::string& word) { return word == "--out" || word.starts_with("--out="); })) {
    throw InputError(
        "the command has an --out of its own; leave that out, or write {out} for each launch's folder");
  }
  return false;
}

// The folder reaches a shell as a variable, so that its name is never read as shell syntax.
ProcessSpec process_for(const Series& series, const fs::path& folder) {
  ProcessSpec spec{{}, series.environment, folder / "launch.log"};
  spec.environment.push_back("RINGSIDE_OUT=" + folder.string());
  if (!series.script.empty()) spec.arguments = {"/bin/sh", "-c", with_folder_variable(series.script)};
  for (const std::string& word : series.words)
    spec.arguments.push_back(replaced(word, kPlaceholder, folder.string()));
  return spec;
}

// A launcher can replace the exit code, so the report has the last word.
std::pair<ExitCode, std::string> outcome_of(const fs::path& folder, int exit_code) {
  Report report;
  try {
    report = read_launch(folder).report;
  } catch (const InputError& error) {
    return {ExitCode::Failure, error.what()};
  }
  if (const size_t missed = cases_that_missed(report); missed > 0 && report.status == RunStatus::Ok) {
    return {ExitCode::Finding,
            fmt::format("{} of {} cases missed an expectation", missed, report.cases.size())};
  }
  if (report.status == RunStatus::Ok && exit_code == 0) return {ExitCode::Ok, "ok"};
  std::string message = fmt::format("exit {}, {}{}{}", exit_code, name_of(report.status),
                                    report.reason.empty() ? "" : ": ", report.reason);
  if (report.status == RunStatus::Ok) return {ExitCode::Failure, message};
  return {exit_code == 2 && report.run.ranks == 0 ? ExitCode::BadInput : exit_code_for(report.status),
          message};
}

void show_end_of(const fs::path& log) {
  constexpr size_t kLines = 20;
  const std::string text = read_file(log, SIZE_MAX);
  const auto lines = split(trim(text), '\n');
  fmt::print(stderr, "{} ends:\n", log.string());
  for (size_t i = lines.size() - std::min(lines.size(), kLines); i < lines.size(); ++i)
    fmt::print(stderr, "  {}\n", lines[i]);
}

class LaunchCommand : public Command {
 public:
  [[nodiscard]] std::string name() const override { return "launch"; }
  [[nodiscard]] std::string summary() const override {
    return "Repeat a launcher command, or interleave a baseline and a candidate";
  }

  std::vector<Option> options() override {
    return {{"COMMAND", "", "after --; it gains '--out FOLDER', unless {out} in it stands for the folder",
             &words_},
            {"--repeat", "N", "launches, of each side where there are two", &repeat_, true},
            {"--out", "DIR", "the folder that takes them", &out_, true},
            {"--append", "", "add to the launches that the folder already holds", &append_},
            {"--baseline", "'COMMAND'", "the baseline's command, for the shell", &baseline_},
            {"--candidate", "'COMMAND'", "the candidate's command, for the shell", &candidate_},
            {"--baseline-env", "NAME=VALUE", "set for the baseline alone; may repeat", &baseline_env_},
            {"--candidate-env", "NAME=VALUE", "set for the candidate alone; may repeat", &candidate_env_}};
  }

  ExitCode run() override {
    const int64_t repeat = parse_option("--repeat", repeat_.value_or(""), parse_quantity);
    if (repeat < 1 || repeat > kMostLaunches)
      throw InputError(fmt::format("--repeat: not from 1 to {}", kMostLaunches));
    std::vector<Series> sides = plan_sides();
    for (const Series& side : sides) {
      if (side.last_number + repeat > kMostLaunches)
        throw InputError(
            fmt::format("--append: {} would go past launch {}", side.folder.string(), kMostLaunches));
    }
    ExitCode result = ExitCode::Ok;
    size_t failed = 0;
    for (int64_t round = 1; round <= repeat; ++round) {
      for (Series& side : sides) {
        const fs::path folder = side.folder / std::to_string(++side.last_number);
        const ProcessEnd end = start(side, folder);
        const auto [code, message] = outcome_of(folder, end.exit_code);
        fmt::print("[{}/{}] {}: {}\n", round, repeat, folder.string(), message);
        std::fflush(stdout);
        if (end.interrupted) throw std::runtime_error("interrupted; the launches so far are kept");
        if (code != ExitCode::Ok && ++failed == 1) show_end_of(folder / "launch.log");
        result = graver(result, code);
      }
      std::reverse(sides.begin(), sides.end());  // so that neither always follows the other
    }
    if (failed > 0)
      fmt::print(stderr, "ringside: {} of {} launches failed; each folder has its launch.log\n", failed,
                 repeat * sides.size());
    return result;
  }

 private:
  static ProcessEnd start(const Series& series, const fs::path& folder) {
    std::error_code error;
    if (!fs::create_directories(folder, error)) {
      throw InputError(
          fmt::format("cannot create {}: {}", folder.string(), error ? error.message() : "it exists"));
    }
    try {
      return run_process(process_for(series, fs::absolute(folder)));
    } catch (const InputError&) {
      fs::remove_all(folder, error);  // nothing ran, and an empty launch would fail later gates
      throw;
    }
  }

  [[nodiscard]] std::vector<Series> plan_sides() const {
    const fs::path out = out_.value_or("");
    if (out.empty()) throw InputError("--out: expected the name of a folder");
    if (baseline_.has_value() != candidate_.has_value() || baseline_.has_value() != words_.empty()) {
      throw InputError("give either one command after --, or both --baseline and --candidate");
    }
    const bool two_sides = baseline_ || !baseline_env_.empty() || !candidate_env_.empty();
    require_shape(out, two_sides);
    if (!two_sides) return {series(out, {}, {})};
    return {series(out / "baseline", baseline_, baseline_env_),
            series(out / "candidate", candidate_, candidate_env_)};
  }

  [[nodiscard]] Series series(const fs::path& folder, const std::optional<std::string>& script,
                              const std::vector<std::string>& environment) const {
    Series result{folder, words_, std::string(trim(script.value_or(""))), environment};
    if (script) {
      if (result.script.empty()) throw InputError("--baseline and --candidate each need a command");
      const auto words = split(result.script, ' ');
      if (!places_folder({words.begin(), words.end()})) result.script += " --out {out}";
    } else if (!places_folder(words_)) {
      result.words.insert(result.words.end(), {"--out", "{out}"});
    }
    for (const std::string& setting : environment) {
      if (setting.find('=') == std::string::npos || setting.starts_with('='))
        throw InputError(fmt::format("'{}' should read NAME=VALUE", setting));
    }
    if (holds_run(folder))
      throw InputError(fmt::format("{} holds a single run; choose another --out", folder.string()));
    for (const fs::path& earlier : launch_folders(folder)) {
      if (!append_)
        throw InputError(fmt::format("{} already holds launches; choose another --out, or pass --append",
                                     folder.string()));
      if (is_launch_number(earlier))
        result.last_number = std::max(result.last_number, parse_quantity(earlier.filename().string()));
    }
    return result;
  }

  std::vector<std::string> words_, baseline_env_, candidate_env_;
  std::optional<std::string> repeat_, out_, baseline_, candidate_;
  bool append_ = false;
};

}  // namespace

std::unique_ptr<Command> make_launch_command() { return std::make_unique<LaunchCommand>(); }

}  // namespace ringside
