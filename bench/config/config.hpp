// A sweep config, read and checked but not yet expanded.
#pragma once

#include <string>
#include <vector>

#include "bench/config/values.hpp"
#include "bench/model/limits.hpp"

namespace ringside {

struct Sweep {
  std::string place;  // for messages; empty where flags alone give the sweep
  Settings settings;
};

struct Expectation {
  std::string place;
  Settings where;  // selects cases as --only does; empty selects all
  Limits limits;
};

struct Config {
  std::string name;
  Settings defaults;
  std::vector<Sweep> sweeps;
  std::string json;  // the file with its comments dropped; empty where there was none
  std::vector<Expectation> expectations;
};

// Throws InputError that names the place in the file.
Config read_config(const std::filesystem::path& path, const ReadFile& read);

// The JSON Schema of a config, for editors.
std::string config_schema();

}  // namespace ringside
