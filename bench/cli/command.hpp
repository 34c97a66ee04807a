// A subcommand, described as plain data. Only main.cpp includes the option parser, which is slow to compile.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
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
  Command(std::string its_name, std::string its_summary)
      : name(std::move(its_name)), summary(std::move(its_summary)) {}
  virtual ~Command() = default;

  virtual std::vector<Option> options() = 0;

  // Asked where the arguments end in help or an error. False on all ranks but one, so that it is printed
  // once.
  virtual bool speaks() { return true; }

  virtual ExitCode run() = 0;

  const std::string name;
  const std::string summary;
  std::vector<std::string> command_line;  // set before the arguments are parsed
};

using Commands = std::vector<std::unique_ptr<Command>>;

// Each is in a file of its own.
std::unique_ptr<Command> make_accept_command();
std::unique_ptr<Command> make_anonymize_command();
std::unique_ptr<Command> make_compare_command();
std::unique_ptr<Command> make_diagnose_command();
std::unique_ptr<Command> make_history_command();
std::unique_ptr<Command> make_import_command();
std::unique_ptr<Command> make_launch_command();
std::unique_ptr<Command> make_links_command();
std::unique_ptr<Command> make_plan_command();
std::unique_ptr<Command> make_replay_command();
std::unique_ptr<Command> make_report_command();
std::unique_ptr<Command> make_run_command();
std::unique_ptr<Command> make_schema_command();
std::unique_ptr<Command> make_step_command();
std::unique_ptr<Command> make_stress_command();
std::unique_ptr<Command> make_topo_command();
std::unique_ptr<Command> make_tune_command();

// A script that only asks the program, and so is never out of date. Throws InputError for other shells.
std::string completion_script(const std::string& shell);

// `words` are the arguments up to the cursor; the last, which may be empty, is the one to complete. The first
// line of the answer is "files" where a path would do too, or else "words". Each further line is a candidate.
std::string completions(const Commands& commands, std::vector<std::string> words);

// What `ringside --version` prints. It starts neither MPI nor a GPU.
std::string version_text();

// The rest turn options' text into values, and throw InputError.

// An option's value through `parse`, with the option's name in front of any InputError.
template <class Parse>
auto parse_option(const std::string& name, const std::string& text, Parse parse) {
  return naming(name, [&] { return parse(text); });
}

// A whole number from `least` to `most`.
inline int64_t whole_option(const std::string& name, const std::string& text, int64_t least, int64_t most) {
  const int64_t value = parse_option(name, text, parse_quantity);
  if (value < least || value > most) throw InputError("{}: not from {} to {}", name, least, most);
  return value;
}

// The --threshold of `compare` and `history`.
inline double slowdown_option(const std::string& text) {
  const double threshold = parse_option("--threshold", text, parse_number);
  if (threshold <= 0) throw InputError("--threshold: it must be above 0");
  if (threshold >= 1 && !trim(text).ends_with('%'))
    throw InputError("--threshold: write {}% if that is a percentage", text);
  return threshold;
}

inline double timeout_option(const std::string& text) {
  const double timeout_s = parse_option("--timeout", text, parse_number);
  if (timeout_s <= 0 || timeout_s > 1e7)
    throw InputError("--timeout: expected seconds, above 0 and up to 1e7");
  return timeout_s;
}

}  // namespace ringside
