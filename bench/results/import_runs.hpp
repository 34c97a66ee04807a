// From other tools' logs to a run's folder, or to a folder of launches where the logs repeat a run.
#pragma once

#include "bench/formats/import/import.hpp"
#include "bench/model/errors.hpp"
#include "bench/results/output.hpp"

namespace ringside {

struct ImportOptions {
  std::vector<std::string> files;
  ImportHints hints;
  std::string folder;
  bool overwrite = false;
};

// Returns the gravest of the runs' exit codes. Throws InputError.
ExitCode import_runs(const ImportOptions& options, const Console& console);

}  // namespace ringside
