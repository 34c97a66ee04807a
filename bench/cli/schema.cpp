#include <fmt/core.h>

#include "bench/cli/command.hpp"
#include "bench/config/config.hpp"

namespace ringside {
namespace {

class SchemaCommand : public Command {
 public:
  SchemaCommand() : Command("schema", "Print the JSON Schema of a config, for editors") {}
  std::vector<Option> options() override { return {}; }

  ExitCode run() override {
    fmt::print("{}", config_schema());
    return ExitCode::Ok;
  }
};

}  // namespace

std::unique_ptr<Command> make_schema_command() { return std::make_unique<SchemaCommand>(); }

}  // namespace ringside
