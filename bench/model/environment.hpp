// The variables that a job is started with: a value of the axis `env`.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ringside {

using Variables = std::map<std::string, std::string>;

inline constexpr std::string_view kDefaultEnvironment = "default";  // sets nothing

struct Environment {
  std::string label{kDefaultEnvironment};  // stands for it in a case id
  Variables variables;                     // over the job's own

  bool operator==(const Environment&) const = default;
};

// Without a name, the label spells the variables out: "NCCL_ALGO=Ring+NCCL_PROTO=LL". Throws InputError, also
// where a variable looks like a secret, since a report holds the config and the command line.
Environment make_environment(Variables variables, const std::string& name = {});

// Settings NAME=VALUE that '+' or spaces part. A bare word is a label alone, which can only select cases.
// Throws InputError.
Environment parse_environment(std::string_view text);

// A flag's list. Values may hold commas, so one parts environments only before NAME= or "default".
std::vector<std::string_view> split_environments(std::string_view list);

// As a shell takes them in front of a command.
std::string shell_settings(const Variables& variables);

// The name in a merged report's `run.environment` of how an environment's job ended. With a dot and a
// variable's name after it, it is that of the variable.
std::string environment_field(std::string_view label);

}  // namespace ringside
