// libFuzzer's entry points. `--target=NAME`, which libFuzzer passes over, chooses what they run.
#include "tests/fuzz/target.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "bench/model/errors.hpp"
#include "bench/model/text.hpp"

namespace ringside::fuzz {
namespace {

using Run = void (*)(const Input&);

std::map<std::string, Run>& runs_by_flag() {
  static std::map<std::string, Run> runs;
  return runs;
}

Run chosen = nullptr;

Input input_of(std::string_view text) {
  Input input;
  std::string* part = &input.text;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    if (line.starts_with('@')) {
      part = &input.others[std::string(trim(line.substr(1)))];
    } else {
      *part += line;
    }
    text.remove_prefix(line.size());
  }
  return input;
}

}  // namespace

std::vector<std::pair<std::string, std::string>> Input::flags() const {
  std::vector<std::pair<std::string, std::string>> found;
  if (!others.contains("flags")) return found;
  for (const std::string_view line : split(others.at("flags"), '\n')) {
    if (const size_t equals = line.find('='); equals != std::string_view::npos)
      found.emplace_back(line.substr(0, equals), line.substr(equals + 1));
  }
  return found;
}

Target::Target(std::string_view name, Run run) { runs_by_flag()["--target=" + std::string(name)] = run; }

void expect(bool holds, std::string_view what) {
  if (holds) return;
  fmt::print(stderr, "expected that {}\n", what);
  std::abort();
}

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  for (int i = 1; i < *argc; ++i) {
    if (runs_by_flag().contains((*argv)[i])) chosen = runs_by_flag()[(*argv)[i]];
  }
  expect(chosen != nullptr, "--target=NAME names a target");
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  try {
    chosen(input_of({data, size}));
  } catch (const InputError& error) {
    expect(*error.what() != '\0', "a refusal has a message");
  }
  return 0;
}

}  // namespace ringside::fuzz
