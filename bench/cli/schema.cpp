#include <fmt/core.h>

#include "bench/cli/commands.hpp"
#include "bench/config/config.hpp"

namespace ringside {
namespace {

class SchemaCommand : public Command {
 public:
  [[nodiscard]] std::string name() const override { return "schema"; }
  [[nodiscard]] std::string summary() const override {
    return "Print the JSON Schema of a config, for editors";
  }
  std::vector<Option> options() override { return {}; }

  ExitCode run() override {
    fmt::print("{}", config_schema());
    return ExitCode::Ok;
  }
};

}  // namespace

std::unique_ptr<Command> make_schema_command() { return std::make_unique<SchemaCommand>(); }

}  // namespace ringside
