// A job's NCCL log, as far as its profile and its order of calls.
#include <sstream>

#include "bench/analysis/replay/logged_job.hpp"
#include "bench/formats/replay/log_reader.hpp"
#include "bench/formats/replay/replay_files.hpp"
#include "tests/fuzz/target.hpp"

namespace ringside::fuzz {
namespace {

const Target kCalls("calls", [](const Input& input) {
  std::istringstream text(input.text);
  LogReader reader({.keep_order = true, .round_sizes = input.text.size() % 2 == 0});
  reader.read(text, "log");
  const JobLog log = reader.finish();
  const JobRanks job = find_ranks(log, 0);
  for (const ProfiledCall& call : profile_of(log, job).calls)
    expect(call.spec.calls > 0, "every call has a weight");
  const CallOrder order = order_of(log, job, {}).order;
  expect(read_back(order_from_json, order_to_json(order)).steps.size() == order.steps.size(),
         "every step is stored");
});

}  // namespace
}  // namespace ringside::fuzz
