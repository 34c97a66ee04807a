// The subcommands, each in a file of its own.
#pragma once

#include <memory>

#include "bench/cli/command.hpp"

namespace ringside {

using Commands = std::vector<std::unique_ptr<Command>>;

// In the order of the usage text.
Commands all_commands();

std::unique_ptr<Command> make_compare_command();
std::unique_ptr<Command> make_replay_command();
std::unique_ptr<Command> make_diagnose_command();
std::unique_ptr<Command> make_links_command();
std::unique_ptr<Command> make_topo_command();
std::unique_ptr<Command> make_tune_command();
std::unique_ptr<Command> make_import_command();
std::unique_ptr<Command> make_launch_command();
std::unique_ptr<Command> make_run_command();
std::unique_ptr<Command> make_plan_command();
std::unique_ptr<Command> make_report_command();
std::unique_ptr<Command> make_schema_command();

}  // namespace ringside
