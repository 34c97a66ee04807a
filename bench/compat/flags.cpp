#include "bench/compat/flags.hpp"

#include <fmt/core.h>
#include <getopt.h>

#include <algorithm>
#include <cstdlib>

#include "bench/model/errors.hpp"

namespace ringside::compat {
namespace {

constexpr int kPastLetters = 256;

std::string names_of(const Flag& flag) {
  return flag.letter != 0 ? fmt::format("-{}, --{}", flag.letter, flag.name) : fmt::format("--{}", flag.name);
}

}  // namespace

bool read_flags(const std::vector<Flag>& flags, std::span<char*> command_line) {
  std::string letters = "-:h";  // keep the words in order, and leave the messages to us
  std::vector<option> names;
  for (const Flag& flag : flags) {
    const bool valued = !flag.value_name.empty();
    if (flag.letter != 0) letters += fmt::format("{}{}", flag.letter, valued ? ":" : "");
    names.push_back({flag.name, valued ? required_argument : no_argument, nullptr,
                     flag.letter != 0 ? flag.letter : kPastLetters + static_cast<int>(names.size())});
  }
  names.insert(names.end(), {{"help", no_argument, nullptr, 'h'}, {}});

  const auto words = static_cast<int>(command_line.size());
  for (int word = 1;; word = optind) {
    const int found = getopt_long(words, command_line.data(), letters.c_str(), names.data(), nullptr);
    if (found == 'h') return false;
    if (found == -1 && optind == words) return true;
    const int code = found == ':' ? optopt : found;
    const size_t at = std::ranges::find(names, code, &option::val) - names.begin();
    if (at >= flags.size()) {
      throw InputError("'{}' is not one of its flags; see --help", command_line[found == -1 ? optind : word]);
    }
    const Flag& flag = flags[at];
    if (!flag.take) throw InputError(names_of(flag) + " is not supported; see --help");
    if (found == ':') throw InputError(names_of(flag) + " needs a value");
    naming(names_of(flag), [&] { flag.take(optarg != nullptr ? optarg : ""); });
  }
}

std::string describe_flags(const std::vector<Flag>& flags) {
  std::string text;
  for (const Flag& flag : flags) {
    if (!flag.help.empty())
      text += fmt::format("  {:28}{}\n", names_of(flag) + " " + flag.value_name, flag.help);
  }
  return text;
}

int64_t whole_number(const std::string& text, int64_t least, int64_t most) {
  char* rest = nullptr;
  const int64_t value =
      std::strtoll(text.c_str(), &rest, text.find_first_of("xX") == std::string::npos ? 10 : 16);
  if (rest == text.c_str() || *rest != '\0' || value < least || value > most)
    throw InputError("'{}' is not a whole number from {} to {}", text, least, most);
  return value;
}

}  // namespace ringside::compat
