#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <iostream>
#include <thread>

#include "bench/cli/command.hpp"
#include "bench/cli/help.hpp"
#include "bench/config/own_environment.hpp"
#include "bench/job/mpi_job.hpp"
#include "bench/model/text.hpp"
#include "bench/runtime/forked_ranks.hpp"
#include "bench/system/launcher.hpp"

namespace ringside {
namespace {

Commands all_commands() {
  Commands commands;
  for (const auto make :
       {make_run_command, make_plan_command, make_launch_command, make_compare_command, make_history_command,
        make_report_command, make_anonymize_command, make_accept_command, make_topo_command,
        make_links_command, make_stress_command, make_diagnose_command, make_import_command,
        make_replay_command, make_step_command, make_tune_command, make_schema_command}) {
    commands.push_back(make());
  }
  return commands;
}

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
    if (std::ranges::count(flags, "--op") > 0 && std::ranges::count(flags, "--size") > 0)
      refuse_nccl_tests_flag(argument);
    const std::string flag = argument.substr(0, argument.find('='));
    if (flag.starts_with("--") && std::ranges::find(flags, flag) == flags.end()) {
      throw InputError(
          unknown_name_message("flag", flag, std::vector<std::string_view>(flags.begin(), flags.end())));
    }
  }
}

ExitCode run_command(Command& command, const std::vector<std::string>& command_line) {
  command.command_line = command_line;
  CLI::App app("", "ringside " + command.name);
  app.get_formatter()->column_width(34);
  app.get_help_ptr()->group("");  // whoever reads the help has found this
  std::vector<std::string> arguments(command_line.begin() + 2, command_line.end());
  for (const Option& option : command.options()) {
    // Another program's command line goes round the parser, which would change some of its words.
    const auto mark = std::ranges::find(arguments, "--");
    if (option.names == "COMMAND" && mark != arguments.end()) {
      std::get<std::vector<std::string>*>(option.target)->assign(mark + 1, arguments.end());
      arguments.erase(mark, arguments.end());
      continue;
    }
    CLI::Option* declared = declare(app, option)->required(option.required)->type_name(option.value_name);
    if (option.names.starts_with('-')) declared->group(option.group);
  }
  refuse_unknown_flags(app, arguments);
  std::ranges::reverse(arguments);  // the parser takes them from the back
  try {
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    if (command.speaks())
      std::cout << introduction(command) << '\n' << app.help();  // it would wrap the examples
    return ExitCode::Ok;
  } catch (const CLI::ParseError& error) {
    throw InputError("{}; see 'ringside {} --help'", error.what(), command.name);
  }
  return command.run();
}

Command& find_command(const Commands& commands, const std::string& name) {
  std::vector<std::string> names;
  for (const auto& command : commands) names.push_back(command->name);
  return *commands[index_of_name("command", name, std::vector<std::string_view>(names.begin(), names.end()))];
}

// Under a launcher this starts MPI, so that one rank speaks and none is ended before it has. The check is
// the first step of every command under MPI, so ranks that were given a valid one do not wait for ever.
void complain_once(const std::string& text, const std::vector<std::string>& command_line) {
  std::optional<World> world;
  if (launcher_offers_mpi()) {
    std::thread([text] {  // a stuck MPI must not keep the complaint back
      std::this_thread::sleep_for(std::chrono::seconds(10));
      std::cerr << text;
      std::_Exit(static_cast<int>(ExitCode::BadInput));
    })
        .detach();
    try {
      check_launch(world.emplace(), command_line);
    } catch (const SharedFailure& error) {
      if (world && world->rank() == 0) std::cerr << "ringside: " << error.what() << '\n';
    }
  }
  if (!world || world->rank() == 0) std::cerr << text;
}

// What main's own flags print, or nothing where the first argument is not one of them.
std::optional<std::string> answer_to_flag(const Commands& commands,
                                          const std::vector<std::string>& command_line) {
  const std::string& flag = command_line[1];
  const std::vector<std::string> rest(command_line.begin() + 2, command_line.end());
  if (flag == "--help" || flag == "-h" || (flag == "help" && rest.empty())) return usage(commands);
  if (flag == "--version" || flag == "-V" || flag == "version") return version_text();
  if (flag == "--complete") return completions(commands, rest);
  if (flag != "--completion") return std::nullopt;
  if (rest.size() != 1) throw InputError("--completion takes one shell: bash, zsh or fish");
  return completion_script(rest[0]);
}

// A JSON value allocates while it is destroyed, so running out of memory can end in std::terminate.
void explain_fatal_lack_of_memory() {
  static const std::terminate_handler usual = std::set_terminate([] {
    try {
      if (const std::exception_ptr error = std::current_exception()) std::rethrow_exception(error);
    } catch (const std::bad_alloc&) {
      std::fputs("ringside: ran out of memory\n", stderr);
      std::_Exit(static_cast<int>(ExitCode::Failure));
    } catch (...) {
      usual();
    }
    usual();
  });
}

ExitCode dispatch(std::vector<std::string> command_line) {
  const Commands commands = all_commands();
  if (command_line.size() < 2) {
    complain_once(usage(commands), command_line);
    return ExitCode::BadInput;
  }
  Command* command = nullptr;
  try {
    if (const std::optional<std::string> answer = answer_to_flag(commands, command_line)) {
      std::cout << *answer;
      return ExitCode::Ok;
    }
    if (command_line[1] == "help") command_line = {command_line[0], command_line[2], "--help"};
    refuse_nccl_tests_flag(command_line[1]);
    if (command_line[1] == "run") fork_ranks();
    command = &find_command(commands, command_line[1]);
    return run_command(*command, command_line);
  } catch (const std::exception& error) {
    const std::string text = fmt::format("ringside: {}\n", message_of(error));
    if (command == nullptr) {
      complain_once(text, command_line);
    } else if (command->speaks()) {
      std::cerr << text;
    }
    return dynamic_cast<const InputError*>(&error) != nullptr ? ExitCode::BadInput : ExitCode::Failure;
  }
}

}  // namespace
}  // namespace ringside

int main(int argc, char** argv) {
  ringside::adopt_environment(argv);
  ringside::explain_fatal_lack_of_memory();
  return static_cast<int>(ringside::await_forked_ranks(ringside::dispatch({argv, argv + argc})));
}
