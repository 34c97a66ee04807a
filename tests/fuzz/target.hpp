// A fuzz target is a file here with one `Target` in it, and a folder of seeds under the same name.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ringside::fuzz {

// One input stands for several files. A line "@NAME" begins each but the first.
struct Input {
  std::string text;
  std::map<std::string, std::string> others;

  // The lines "NAME=VALUE" of the part "@flags".
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> flags() const;
};

// `run` may throw InputError. Any other exception is a finding.
struct Target {
  Target(std::string_view name, void (*run)(const Input&));
};

// Makes a finding of anything but `holds`.
void expect(bool holds, std::string_view what);

// Calls `read` on text that Ringside wrote, so an InputError is a finding too.
template <class Read>
auto read_back(Read read, const std::string& text) noexcept {
  return read(text, "what was written");
}

}  // namespace ringside::fuzz
