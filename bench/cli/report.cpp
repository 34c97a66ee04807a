#include <fmt/core.h>

#include "bench/cli/command.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/html/page.hpp"
#include "bench/results/diagnosis.hpp"
#include "bench/results/output.hpp"

namespace ringside {
namespace {

class ReportCommand : public Command {
 public:
  ReportCommand() : Command("report", "Draw runs on one HTML page that opens offline") {}

  std::vector<Option> options() override {
    return {{"RUN", "", "a report, a run's folder, or a folder of launches, of runs or from accept", &runs_,
             true},
            {"--html", "FILE", "the page to write", &html_, true}};
  }

  ExitCode run() override {
    check_output("--html", html_, runs_);
    const Page page = read_page(runs_);
    write_file(html_.value_or(""), page_to_html(page));
    fmt::print("{}: {}\n", html_.value_or(""), counted(page.runs.size(), "run"));
    return ExitCode::Ok;
  }

 private:
  std::vector<std::string> runs_;
  std::optional<std::string> html_;
};

}  // namespace

std::unique_ptr<Command> make_report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace ringside
