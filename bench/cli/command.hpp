// A subcommand, described as plain data. Only main.cpp includes the option parser, which is slow to compile.
#pragma once

#include <fmt/core.h>

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "bench/model/errors.hpp"
#include "bench/model/text.hpp"

namespace ringside {

struct Option {
  // "--out", "--top_k,--top-k", or "CONFIG" for a positional argument. "COMMAND" takes all that follows "--".
  std::string names;
  std::string value_name;
  std::string help;
  // A flag, an option given at most once, or one that repeats (positional: that takes all the rest).
  std::variant<bool*, std::optional<std::string>*, std::vector<std::string>*> target;
  bool required = false;
  std::string group = "Options";
};

class Command {
 public:
  virtual ~Command() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::string summary() const = 0;
  virtual std::vector<Option> options() = 0;

  // Called before the arguments are parsed. A command that runs under MPI starts it here.
  virtual void prepare(const std::vector<std::string>& /*command_line*/) {}
  // False on all ranks but one, so that help and errors are printed once.
  [[nodiscard]] virtual bool speaks() const { return true; }

  virtual ExitCode run() = 0;
};

// An option's value through `parse`, with the option's name in front of any InputError.
template <class Parse>
auto parse_option(const std::string& name, const std::string& text, Parse parse) {
  try {
    return parse(text);
  } catch (const InputError& error) {
    throw InputError(name + ": " + error.what());
  }
}

// A whole number from `least` to `most`. Throws InputError.
inline int64_t whole_option(const std::string& name, const std::string& text, int64_t least, int64_t most) {
  const int64_t value = parse_option(name, text, parse_quantity);
  if (value < least || value > most)
    throw InputError(fmt::format("{}: not from {} to {}", name, least, most));
  return value;
}

}  // namespace ringside
