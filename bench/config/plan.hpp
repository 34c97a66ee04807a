// From a config and flags to the list of cases.
#pragma once

#include <string>
#include <vector>

#include "bench/config/config.hpp"

namespace ringside {

inline constexpr size_t kMostCases = 1'000'000;

// What the command line asks for.
struct SweepRequest {
  std::string config_path;                                 // may be empty
  std::vector<std::pair<std::string, std::string>> flags;  // an axis, and its list of values
  std::vector<std::string> only;                           // AXIS=VALUES
  bool every_environment = false;  // to list cases; a process can measure only those of its own environment
  std::string answer_folder;       // on one rank: where to list the environments, should `launch` ask
  std::string config_text;         // of a config that is in no file; `config_path` then only names it
};

// What the axes `backend` and `memory` come to where nothing sets them.
struct Platform {
  int ranks = 1;
  std::vector<BackendKind> backends;
  Memory memory = Memory::Host;
};

struct PlannedCase {
  std::string id;
  Case spec;
  Limits limits;
};

struct Plan {
  std::string name;
  std::string config_json;
  std::vector<PlannedCase> cases;  // at least one; no two have the same id; some may not suit the rank count
  std::optional<StepInfo> step;
};

// Throws InputError.
Plan make_plan(const SweepRequest& request, const Platform& platform, const ReadFile& read);

}  // namespace ringside
