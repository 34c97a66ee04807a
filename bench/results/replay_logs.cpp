#include "bench/results/replay_logs.hpp"

#include "bench/analysis/traces/traced_job.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/replay/replay_files.hpp"
#include "bench/model/errors.hpp"
#include "bench/model/text.hpp"
#include "bench/results/job_traces.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

// A trace gives the job's `ranks`, where the request has not.
JobLog read_calls(const ReplayRequest& request, int& ranks) {
  std::vector<std::string> logs = request.logs;
  const std::vector<std::string> paths = take_traces(logs);
  if (paths.empty()) return read_logs(logs, request.options);
  if (!logs.empty())
    throw InputError(
        "{} is a trace and {} is not; give a job's traces or its logs, or its calls would count twice",
        paths[0], logs[0]);
  check_output("--out", request.config, paths);
  const std::vector<Trace> traces = read_traces(paths);
  if (ranks == 0) ranks = traces[0].world_size;
  return log_of(traces, request.options);
}

void describe_order(const OrderedJob& job, std::ostream& out) {
  if (job.moved_steps > 0) {
    out << fmt::format(
        "# ranks use their communicators in different orders, so steps are moved ahead on some: {}\n",
        job.moved_steps);
  }
  out << fmt::format("# the ranks' logs agree: {} steps on {}\n", job.order.steps.size(),
                     counted(job.order.communicators.size(), "communicator"));
}

void write_order(const CallOrder& order, const fs::path& path) {
  const std::string text = order_to_json(order);
  if (text.size() > kLargestInputBytes) {
    throw InputError("the order is larger than the limit of {}; --skip and --steps choose a part of it",
                     format_size(kLargestInputBytes));
  }
  write_file(path, text);
}

}  // namespace

void replay_logs(const ReplayRequest& request, const Console& console) {
  const bool ordered = request.options.keep_order;
  const fs::path config = request.config.value_or("");
  const fs::path order_file = fs::path(config).replace_extension(".order.json");
  if (request.config) check_new_file("--out", config, request.logs, request.overwrite);
  if (request.config && ordered) check_new_file("--out", order_file, request.logs, request.overwrite);

  int ranks = request.ranks;
  const JobLog log = read_calls(request, ranks);
  const JobRanks job = find_ranks(log, ranks);
  const JobProfile profile = profile_of(log, job);
  console.out << profile_to_table(profile) << std::flush;
  if (ordered) {
    const OrderedJob in_order = order_of(log, job, request.window);
    describe_order(in_order, console.out);
    if (request.config) write_order(in_order.order, order_file);
  }
  if (!request.config) return;
  write_file(config, ordered ? ordered_config(profile, config.stem(), order_file.filename())
                             : profile_to_config(profile, config.stem()));
  console.out << fmt::format("# {} is written; run it on {} ranks\n", config.string(), profile.ranks);
}

}  // namespace ringside
