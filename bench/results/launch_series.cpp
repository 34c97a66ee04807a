#include "bench/results/launch_series.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/config/own_environment.hpp"
#include "bench/formats/launch_folder.hpp"
#include "bench/model/limits.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPlaceholder = "{out}";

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

// Whether the command already says where the launch's folder goes. Throws InputError where it names another.
bool places_folder(const std::vector<std::string>& words) {
  const auto any = [&](auto holds) { return std::ranges::any_of(words, holds); };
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

// The folder reaches a shell as a variable, so that its name is never read as shell syntax. The launcher gets
// the environment's variables too, since some are meant for it.
ProcessSpec process_for(const LaunchSeries& series, const fs::path& folder, const Environment* environment) {
  ProcessSpec spec{{}, series.settings, folder / kLaunchLog};
  for (const std::string& setting : series.settings)
    spec.environment.push_back(std::string(kSettingPrefix) + setting);
  spec.environment.push_back("RINGSIDE_OUT=" + folder.string());
  spec.environment.push_back(fmt::format(
      "{}={}", kHandoverVariable,
      environment != nullptr ? environment_to_text(*environment) : std::string(kHandoverQuestion)));
  for (const auto& [name, value] : environment != nullptr ? environment->variables : Variables())
    spec.environment.push_back(fmt::format("{}={}", name, value));
  for (const std::string& word : series.words)
    spec.arguments.push_back(replaced(word, kPlaceholder, folder.string()));
  return spec;
}

// A launcher can replace the exit code, so the report has the last word.
std::pair<ExitCode, std::string> outcome_of(const Report& report, int exit_code) {
  if (const Findings found = findings_of(report); !found.empty() && report.status == RunStatus::Ok)
    return {exit_code_for(report.status, found), summary_of(found)};
  if (report.status == RunStatus::Ok && exit_code == 0) return {ExitCode::Ok, "ok"};
  std::string message = fmt::format("exit {}, {}{}{}", exit_code, name_of(report.status),
                                    report.reason.empty() ? "" : ": ", report.reason);
  if (report.status == RunStatus::Ok) return {ExitCode::Failure, message};
  return {exit_code == 2 && report.run.ranks == 0 ? ExitCode::BadInput : exit_code_for(report.status),
          message};
}

}  // namespace

LaunchSeries checked_series(LaunchSeries series, std::string script, bool append) {
  if (!script.empty()) {
    const auto words = split(script, ' ');
    if (!places_folder({words.begin(), words.end()})) script += " --out {out}";
    series.words = {"/bin/sh", "-c", with_folder_variable(script)};
  } else if (!places_folder(series.words)) {
    series.words.insert(series.words.end(), {"--out", "{out}"});
  }
  const fs::path& folder = series.folder;
  for (const std::string& setting : series.settings) {
    if (setting.find('=') == std::string::npos || setting.starts_with('='))
      throw InputError("'{}' should read NAME=VALUE", setting);
  }
  if (holds_run(folder)) throw InputError("{} holds a single run; choose another --out", folder.string());
  for (const fs::path& earlier : launch_folders(folder)) {
    if (!append)
      throw InputError("{} already holds launches; choose another --out, or pass --append", folder.string());
    if (is_launch_number(earlier))
      series.last_number = std::max(series.last_number, parse_quantity(earlier.filename().string()));
  }
  return series;
}

void require_shape(const fs::path& out, bool two_sides) {
  const auto has_launches = [](const fs::path& folder) {
    const std::vector<fs::path> found = launch_folders(folder);
    return holds_run(folder) || std::ranges::any_of(found, is_launch_number);
  };
  if (two_sides ? has_launches(out) : has_launches(out / "baseline") || has_launches(out / "candidate")) {
    throw InputError("{} holds {}; choose another --out", out.string(),
                     two_sides ? "results of one command" : "a baseline or a candidate");
  }
}

JobEnd run_job(const LaunchSeries& series, const fs::path& folder, const Environment* environment,
               std::optional<double> timeout_s) {
  std::error_code error;
  if (!fs::create_directories(folder, error)) {
    throw InputError("cannot create {}: {}", folder.string(), error ? error.message() : "it exists");
  }
  ProcessSpec spec = process_for(series, fs::absolute(folder), environment);
  spec.timeout_s = timeout_s;
  ProcessEnd end;
  try {
    end = run_process(spec);
  } catch (const InputError&) {
    fs::remove_all(folder, error);  // nothing ran, and an empty launch would fail later gates
    throw;
  }
  JobEnd job{.interrupted = end.interrupted};
  try {
    job.report = read_launch(folder).report;
    std::tie(job.code, job.message) = outcome_of(job.report, end.exit_code);
  } catch (const InputError& unreadable) {
    job.code = ExitCode::Failure;
    job.message = unreadable.what();
  }
  if (end.timed_out && job.code != ExitCode::WrongData) {
    job.code = ExitCode::Timeout;
    job.message = fmt::format("the job did not end within {:g} s (--timeout)", timeout_s.value_or(0));
  }
  return job;
}

}  // namespace ringside
