// A sweep config, read and checked but not yet expanded. Lists and ranges are spelt out, and parsed once.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "bench/model/limits.hpp"
#include "bench/model/step.hpp"
#include "bench/ops/axes.hpp"

namespace ringside {

// Gives a file's text, or throws InputError. Under MPI, rank 0 reads and the others receive.
using ReadFile = std::function<std::string(const std::filesystem::path&)>;

// Reads the files that axes name. Relative paths start from `base`.
class FilesUnder : public AxisFiles {
 public:
  FilesUnder(std::filesystem::path base, ReadFile read) : base_(std::move(base)), read_(std::move(read)) {}

  ModelShape model(const std::string& path) override;
  std::shared_ptr<const NumberTable> traffic(const std::string& path) override;
  Routing routing(const std::string& path) override;
  std::shared_ptr<const CallOrder> order(const std::string& path) override;
  std::string locate(const std::string& path) override {
    return std::filesystem::absolute(base_ / path).lexically_normal();
  }

 private:
  std::filesystem::path base_;
  ReadFile read_;
};

struct AxisValues {
  const Axis* axis = nullptr;
  std::string place;  // where they were given, for messages
  std::vector<Setter> setters;

  // Adds one value, or for a whole-number axis a range: "FROM:TO:xFACTOR" or "FROM:TO:+STEP".
  // Throws InputError.
  void add(std::string_view text, AxisFiles& files);
};

// From a flag's comma-separated list. Throws InputError that names `place`.
AxisValues values_from_flag(const Axis& axis, std::string_view list, const std::string& place,
                            AxisFiles& files);

// At most one entry for each axis.
using Settings = std::vector<AxisValues>;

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
  std::optional<StepInfo> step;
};

// Throws InputError that names the place in the file.
Config read_config(const std::filesystem::path& path, const ReadFile& read);

// The JSON Schema of a config, for editors.
std::string config_schema();

}  // namespace ringside
