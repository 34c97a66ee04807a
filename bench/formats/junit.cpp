#include "bench/formats/junit.hpp"

#include <fmt/core.h>

#include "bench/formats/escape.hpp"

namespace ringside {

void JunitSuite::pass(const Test& test) {
  add(test, fmt::format("<system-out>{}</system-out>", xml_text(test.message)));
}

void JunitSuite::skip(const Test& test) {
  ++skips_;
  add(test, fmt::format(R"(<skipped message="{}"/>)", xml_text(test.message)));
}

void JunitSuite::fail(const Test& test, std::string_view type) {
  ++failures_;
  add(test, fmt::format(R"(<failure type="{}" message="{}"/>)", type, xml_text(test.message)));
}

void JunitSuite::add(const Test& test, const std::string& inside) {
  ++tests_;
  body_ += fmt::format("<testcase classname=\"ringside.{}\" name=\"{}\">{}</testcase>\n",
                       xml_text(test.group), xml_text(test.name), inside);
}

std::string JunitSuite::to_xml(std::string_view name, std::string_view summary) const {
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "<testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"0\" skipped=\"{}\">\n{}{}"
      "</testsuite>\n</testsuites>\n",
      name, tests_, failures_, skips_, body_,
      summary.empty() ? "" : fmt::format("<system-out>{}</system-out>\n", xml_text(summary)));
}

}  // namespace ringside
