// The section of the page that people sign. page.hpp declares the function.
#include <fmt/format.h>

#include <algorithm>

#include "bench/formats/cluster/diagnosis_output.hpp"
#include "bench/formats/escape.hpp"
#include "bench/formats/html/page.hpp"
#include "bench/model/text.hpp"

namespace ringside {
namespace {

constexpr size_t kMostListed = 200;
constexpr size_t kMostEvidence = 12;
constexpr double kMarkedShare = 0.85;  // of the typical part, below which the slowest one marks its row

std::string left_out(size_t count, size_t most) {
  return count > most ? element("li", fmt::format("and {} more, which diagnosis.json lists", count - most))
                      : "";
}

std::string list_of(std::span<const std::string> sentences, size_t most = kMostListed) {
  std::string html;
  for (const std::string& sentence : sentences.first(std::min(most, sentences.size())))
    html += element("li", sentence);
  return "<ul>" + html + left_out(sentences.size(), most) + "</ul>\n";
}

std::string row_of(const std::vector<std::string>& cells, std::string_view tag = "td",
                   bool is_short = false) {
  std::string html = is_short ? R"(<tr class="short">)" : "<tr>";
  for (const std::string& cell : cells) html += element(tag, cell);
  return html + "</tr>\n";
}

std::string table_of(const std::vector<std::string>& headings, const std::string& rows) {
  return fmt::format("<table><thead>{}</thead><tbody>{}</tbody></table>\n", row_of(headings, "th"), rows);
}

std::string summary_of(const Diagnosis& diagnosis) {
  if (diagnosis.verdict == Verdict::Healthy)
    return "Every part that was judged is as fast as its peers and its hardware should be.";
  if (diagnosis.verdict == Verdict::Inconclusive)
    return "No fault was found, but too much could not be judged to call the cluster healthy. The reasons "
           "are listed below.";
  const Suspect& first = diagnosis.suspects.front();
  return fmt::format("{} found. The strongest is {} {}.", counted(diagnosis.suspects.size(), "suspect"),
                     name_of(first.kind), first.name());
}

std::string facts_of(const Acceptance& record) {
  const RunInfo& run = record.run;
  std::vector<std::string> versions;
  for (const char* name : {"ringside", "nccl", "driver", "mpi"}) {
    if (const std::string version = field_text(run.versions, name); !version.empty())
      versions.push_back(fmt::format("{} {}", name, version));
  }
  return element("p", fmt::format("A {} run of {} on {}, begun at {}. {}", record.quick ? "quick" : "full",
                                  counted(run.ranks, "rank"), counted(run.hosts.size(), "host"), run.started,
                                  fmt::join(versions, "; "))) +
         (run.command.empty() ? "" : element("p", fmt::format("Command: {}", fmt::join(run.command, " "))));
}

std::string spec_table(const std::vector<SpecLine>& lines) {
  std::string rows;
  for (const SpecLine& line : lines)
    rows += row_of({line.what, line.bought.empty() ? "not stated" : line.bought, line.found});
  return table_of({"", "Bought", "Found"}, rows);
}

std::string figure_row(const Figure& figure) {
  const auto with_unit = [&](std::optional<double> value) {
    return value ? rate_text(*value) + " " + figure.unit : "-";
  };
  std::string basis = figure.limit;
  if (!figure.why_not_judged.empty())
    basis += fmt::format("{}not judged: {}", basis.empty() ? "" : "; ", figure.why_not_judged);
  return row_of(
      {figure.stage, figure.what, with_unit(figure.expected), with_unit(figure.measured),
       figure.expected ? fmt::format("{:.0f}%", 100 * figure.measured / *figure.expected) : "-",
       with_unit(figure.slowest), basis},
      "td", figure.falls_short || figure.slowest.value_or(figure.measured) < kMarkedShare * figure.measured);
}

// Every stage has a row, whether or not it has a figure.
std::string figure_table(const ShownAcceptance& acceptance) {
  std::string rows;
  for (const StageRecord& stage : acceptance.record.stages) {
    const std::string name(name_of(stage.stage));
    std::string own;
    for (const Figure& figure : acceptance.diagnosis.figures)
      own += figure.leads && figure.stage == name ? figure_row(figure) : "";
    if (own.empty() && !(stage.stage == AcceptStage::Survey && stage.finished)) {
      const std::string why = !stage.not_run.empty() ? "did not run, since " + stage.not_run
                              : stage.finished       ? "has no figure"
                                                     : "did not finish";
      own = fmt::format(R"(<tr>{}<td colspan="6">{}</td></tr>)", element("td", name), xml_text(why));
    }
    rows += own;
  }
  return table_of({"Stage", "Figure", "Expected", "Measured", "Share", "Slowest part", "What bounds it"},
                  rows);
}

const char* advice_for(SuspectKind kind) {
  switch (kind) {
    case SuspectKind::Gpu:
      return "Check this GPU's cooling, power and PCIe link, and replace it if the fault stays.";
    case SuspectKind::Rank:
      return "Check this rank's NIC, cable and switch port, and its host's logs.";
    case SuspectKind::Link:
    case SuspectKind::Direction:
      return "Check the route between these two, and then each end's NIC and cable.";
    case SuspectKind::Rail:
      return "Check this rail's switches, and the settings of its NICs on every host.";
    case SuspectKind::Groups:
      return "Check the switches and uplinks that join these hosts to the rest.";
    case SuspectKind::Cluster:
      return "No one host accounts for this. Check what was delivered, and the settings that all hosts "
             "share.";
    default:
      return "Check this host against a sound one.";
  }
}

std::string suspect_list(const Diagnosis& diagnosis) {
  if (diagnosis.suspects.empty()) return element("p", "None.");
  std::string html;
  for (const Suspect& suspect :
       std::span(diagnosis.suspects).first(std::min(kMostListed, diagnosis.suspects.size()))) {
    std::vector<std::string> lines = places_of(suspect);
    lines.insert(lines.end(), suspect.evidence.begin(), suspect.evidence.end());
    html += fmt::format("<li>{}{}{}</li>",
                        element("b", fmt::format("{} {}", name_of(suspect.kind), suspect.name())),
                        list_of(lines, kMostEvidence), element("p", advice_for(suspect.kind)));
  }
  html = "<ol>" + html + left_out(diagnosis.suspects.size(), kMostListed) + "</ol>\n";
  if (!diagnosis.exclude.empty())
    html += element("p", fmt::format("Until then, leave out: {}", fmt::join(diagnosis.exclude, ", ")));
  return html;
}

}  // namespace

std::string acceptance_to_html(const ShownAcceptance& acceptance) {
  const Diagnosis& diagnosis = acceptance.diagnosis;
  const std::string_view verdict = name_of(diagnosis.verdict);
  std::string html = fmt::format(R"(<section class="acceptance"><div class="verdict {}">{}{}</div>)", verdict,
                                 element("h1", fmt::format("Cluster acceptance: {}", verdict)),
                                 element("p", summary_of(diagnosis)));
  html += facts_of(acceptance.record);
  html += element("h2", "What was bought") + spec_table(acceptance.spec);
  html += element("h2", "Expected and measured") + figure_table(acceptance);
  html += element("h2", "Suspects") + suspect_list(diagnosis);
  if (!diagnosis.notes.empty()) html += element("h2", "Notes") + list_of(diagnosis.notes);
  html += element("h2", "Not judged") +
          (diagnosis.not_judged.empty() ? element("p", "Nothing.") : list_of(diagnosis.not_judged));
  return html +
         R"(<div class="signatures"><p>For the buyer, and date</p><p>For the vendor, and date</p></div></section>)" +
         '\n';
}

}  // namespace ringside
