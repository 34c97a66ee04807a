#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <iostream>

#include "bench/cli/commands.hpp"
#include "bench/model/build.hpp"
#include "bench/model/text.hpp"

namespace ringside {
namespace {

CLI::Option* declare(CLI::App& app, const Option& option) {
  if (bool* const* flag = std::get_if<bool*>(&option.target))
    return app.add_flag(option.names, **flag, option.help);
  if (auto* const* single = std::get_if<std::optional<std::string>*>(&option.target)) {
    const auto store = [target = *single](const std::string& text) { *target = text; };
    return app.add_option_function<std::string>(option.names, store, option.help);
  }
  // Through the raw results, since the parser would split "[a,b]" on its way into a vector.
  auto* list = std::get<std::vector<std::string>*>(option.target);
  const auto store = [list](const CLI::results_t& results) {
    *list = results;
    return true;
  };
  CLI::Option* declared = app.add_option(option.names, store, option.help)->take_all();
  return option.names.starts_with('-') ? declared : declared->expected(1, -1)->allow_extra_args();
}

// The parser's own message for an unknown flag would not name the nearest valid one.
void refuse_unknown_flags(const CLI::App& app, const std::vector<std::string>& arguments) {
  std::vector<std::string> flags;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
  }
  for (const std::string& argument : arguments) {
    if (argument == "--") return;
    const std::string flag = argument.substr(0, argument.find('='));
    if (flag.starts_with("--") && std::find(flags.begin(), flags.end(), flag) == flags.end()) {
      throw InputError(
          unknown_name_message("flag", flag, std::vector<std::string_view>(flags.begin(), flags.end())));
    }
  }
}

ExitCode run_command(Command& command, const std::vector<std::string>& command_line) {
  command.prepare(command_line);
  CLI::App app(command.summary(), "ringside " + command.name());
  app.get_formatter()->column_width(34);
  std::vector<std::string> arguments(command_line.begin() + 2, command_line.end());
  for (const Option& option : command.options()) {
    // Another program's command line goes round the parser, which would change some of its words.
    const auto mark = std::find(arguments.begin(), arguments.end(), "--");
    if (option.names == "COMMAND" && mark != arguments.end()) {
      std::get<std::vector<std::string>*>(option.target)->assign(mark + 1, arguments.end());
      arguments.erase(mark, arguments.end());
      continue;
    }
    CLI::Option* declared = declare(app, option)->required(option.required)->type_name(option.value_name);
    if (option.names.starts_with('-')) declared->group(option.group);
  }
  refuse_unknown_flags(app, arguments);
  std::reverse(arguments.begin(), arguments.end());  // the parser takes them from the back
  try {
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    if (command.speaks()) std::cout << app.help();
    return ExitCode::Ok;
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{}; see 'ringside {} --help'", error.what(), command.name()));
  }
  return command.run();
}

std::string usage(const Commands& commands) {
  std::string text =
      "Ringside benchmarks collectives and expert-parallel exchanges across MPI ranks.\n"
      "Usage: ringside COMMAND [ARGUMENTS]\n\nCommands:\n";
  for (const auto& command : commands)
    text += fmt::format("  {:10}{}\n", command->name(), command->summary());
  return text + "\n'ringside COMMAND --help' describes one, and 'ringside --version' this build.\n";
}

Command& find_command(const Commands& commands, const std::string& name) {
  std::vector<std::string> names;
  for (const auto& command : commands) names.push_back(command->name());
  return *commands[index_of_name("command", name, std::vector<std::string_view>(names.begin(), names.end()))];
}

ExitCode dispatch(const std::vector<std::string>& command_line) {
  const Commands commands = all_commands();
  const std::string first = command_line.size() > 1 ? command_line[1] : "";
  if (first.empty() || first == "--help" || first == "-h") {
    (first.empty() ? std::cerr : std::cout) << usage(commands);
    return first.empty() ? ExitCode::BadInput : ExitCode::Ok;
  }
  if (first == "--version") {
    std::cout << "ringside " << build_version() << '\n';
    return ExitCode::Ok;
  }
  Command* command = nullptr;
  try {
    command = &find_command(commands, first);
    return run_command(*command, command_line);
  } catch (const std::exception& error) {
    if (command == nullptr || command->speaks()) std::cerr << "ringside: " << error.what() << '\n';
    return dynamic_cast<const InputError*>(&error) != nullptr ? ExitCode::BadInput : ExitCode::Failure;
  }
}

}  // namespace
}  // namespace ringside

int main(int argc, char** argv) { return static_cast<int>(ringside::dispatch({argv, argv + argc})); }
