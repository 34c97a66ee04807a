#include <iostream>

#include "bench/cli/criteria_options.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/html/page.hpp"
#include "bench/results/anonymous_copy.hpp"
#include "bench/results/pages.hpp"
#include "bench/results/stored_tables.hpp"

namespace ringside {
namespace {

class ReportCommand : public Command {
 public:
  ReportCommand()
      : Command("report", "Print stored runs, or draw them on one HTML page that opens offline") {}

  std::vector<Option> options() override {
    return {{"RUN", "", "a report, a run's folder, or a folder of launches, of runs or from accept", &runs_,
             true},
            {"--html", "FILE", "write a page, in place of the table", &html_},
            {"--anonymize", "", "leave out host names, commands and settings", &anonymize_},
            criteria_.spec_option()};
  }

  ExitCode run() override {
    const CriteriaRequest criteria = criteria_.request();
    std::vector<std::string> inputs = runs_;
    if (criteria.spec_path) inputs.push_back(*criteria.spec_path);
    check_output("--html", html_, inputs);
    std::optional<ScratchFolder> scratch;
    if (anonymize_)
      runs_ = copy_anonymously(runs_, scratch.emplace(std::filesystem::temp_directory_path() / "ringside"));
    if (!html_) {
      print_tables(runs_, criteria, {std::cout, std::cerr});
      return ExitCode::Ok;
    }
    const Page page = read_page(runs_, criteria);
    write_file(*html_, page_to_html(page));
    fmt::print("{}: {}\n", *html_, counted(page.runs.size() + page.runs_left_out, "run"));
    return ExitCode::Ok;
  }

 private:
  std::vector<std::string> runs_;
  std::optional<std::string> html_;
  bool anonymize_ = false;
  CriteriaFlags criteria_;
};

}  // namespace

std::unique_ptr<Command> make_report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace ringside
