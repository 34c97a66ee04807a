#include "bench/results/job_traces.hpp"

#include "bench/analysis/traces/traced_job.hpp"
#include "bench/formats/run_folder.hpp"
#include "bench/formats/torch/torch_trace.hpp"
#include "bench/results/parallel.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

// A folder of results may hold a trace that Ringside wrote, and must not be passed over for it.
std::vector<std::string> traces_at(const fs::path& path) {
  if (is_torch_trace(path)) return {path.string()};
  std::vector<std::string> found;
  std::error_code no_folder;
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(path, fs::directory_options::skip_permission_denied, no_folder)) {
    const fs::path& file = entry.path();
    if (is_run_file(file)) return {};
    if (file.extension() == ".json" || file.extension() == ".gz") found.push_back(file.string());
  }
  std::erase_if(found, [](const std::string& file) { return !is_torch_trace(file); });
  std::ranges::sort(found);
  return found;
}

}  // namespace

std::vector<std::string> take_traces(std::vector<std::string>& inputs) {
  std::vector<std::string> traces;
  std::vector<std::string> others;
  for (std::string& input : inputs) {
    const std::vector<std::string> found = traces_at(input);
    traces.insert(traces.end(), found.begin(), found.end());
    if (found.empty()) others.push_back(std::move(input));
  }
  inputs = std::move(others);
  return traces;
}

std::vector<Trace> read_traces(const std::vector<std::string>& paths) {
  std::vector<Trace> traces = read_in_parallel(paths, [](const std::string& path) {
    Trace trace = read_torch_trace(path);
    measure_exposure(trace);
    return trace;
  });
  order_traces(traces);
  return traces;
}

}  // namespace ringside
