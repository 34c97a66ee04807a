#include "bench/cli/commands.hpp"

namespace ringside {

Commands all_commands() {
  Commands commands;
  for (const auto make : {make_run_command, make_plan_command, make_launch_command, make_compare_command,
                          make_report_command, make_topo_command, make_links_command, make_diagnose_command,
                          make_import_command, make_replay_command, make_tune_command, make_schema_command}) {
    commands.push_back(make());
  }
  return commands;
}

}  // namespace ringside
