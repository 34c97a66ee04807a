#include "bench/compat/nccl_options.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ringside::compat {
namespace {

constexpr size_t kMostRows = 50'000;  // their config stays within the size that `run` reads
constexpr int kLongestBatch = 100'000;

int ceil_div(int64_t a, int64_t b) { return static_cast<int>((a + b - 1) / b); }

[[noreturn]] void refuse_rows() {
  throw InputError("that makes over {} rows; take larger steps with -f or -i, or fewer cycles", kMostRows);
}

// nccl-tests sets aside a sixteenth of the memory, at most 4 GiB, and 1 GiB more.
void shrink_to_fit(NcclPlan& plan, int64_t memory_bytes) {
  constexpr int64_t kGiB = int64_t{1} << 30;
  NcclOptions& options = plan.options;
  const int64_t spare = (std::min(ceil_div(memory_bytes, 16 * kGiB), 4) + 1) * kGiB;
  const int64_t fits = (memory_bytes - spare) / (options.check > 0 ? 3 : 2);
  if (fits <= 0 || options.max_bytes <= fits) return;
  options.max_bytes = fits;
  options.min_bytes = std::min(options.min_bytes, fits);
  plan.notes.push_back(fmt::format("Reducing maxBytes to {} due to memory limitation", fits));
}

std::vector<int64_t> sizes_of(const NcclOptions& options) {
  std::vector<int64_t> sizes;
  for (int64_t size = options.min_bytes; size <= options.max_bytes;) {
    if (sizes.size() == kMostRows) refuse_rows();
    sizes.push_back(size);
    if (size == options.max_bytes) break;
    size = options.step_factor > 1 ? size * options.step_factor : size + options.step_bytes;
    if (size == sizes.back())
      throw Refusal(kBadSize, "the size never grows: -f needs -b above 0, and -i cannot be 0");
  }
  return sizes;
}

// Turns off, with a note, what the backend has no counterpart for.
void settle_options(NcclPlan& plan, const Case& c) {
  NcclOptions& options = plan.options;
  const bool on_nccl = c.backend == BackendKind::Nccl;
  const auto note = [&](bool holds, const char* text) {
    if (holds) plan.notes.emplace_back(text);
  };
  const auto drop = [&](int& value, bool applies, const char* text) {
    note(!applies && std::exchange(value, 0) > 0, text);
  };
  if (options.graph_launches > 0 && options.blocking > 0 && options.blocking < 3)
    throw InputError("-z 1 and -z 2 wait for each call, which a graph (-G) cannot");
  drop(options.graph_launches, runs_on_gpu(c), "-G has no effect: MPI's calls cannot be a graph");
  drop(options.blocking, options.graph_launches == 0, "-z 3 has no effect in a graph");
  drop(options.registration, on_nccl, "-R has no effect: only NCCL registers buffers");
  note(options.check > 1, "-c above 1 adds no checks");
  note(options.aggregated > 1 && !on_nccl, "-m only multiplies the calls: only NCCL groups them");
  note(options.blocking > 0, "Blocking Enabled: the ranks meet before each iteration, and that is not timed");
  note(options.cta_policy >= 0 && !on_nccl, "-x has no effect: only NCCL has a CTA policy");
  note(options.cta_policy >= 0 && on_nccl && !variable("NCCL_CTA_POLICY").empty(),
       "-x has no effect: NCCL_CTA_POLICY overrides it");
  note(!options.reduce_op && reduces(c.op), "-o all leaves out mulsum");
}

// A sample is what nccl-tests times between two waits: all the iterations, or with -z one of them.
void set_timing(Case& c, const NcclOptions& options) {
  const int most_iterations = options.blocking > 0 ? 1 : kLongestBatch / options.aggregated;
  const int samples = ceil_div(options.iterations, most_iterations);
  const int64_t all_samples = int64_t{samples} * std::max(options.graph_launches, 1);
  if (all_samples > 10'000'000) throw InputError("-n, -m and -G together make too many calls");
  c.sampling.timer = TimerKind::Host;
  c.sampling.warmup = options.warmup;
  c.sampling.iterations = static_cast<int>(all_samples);
  c.sampling.batch = ceil_div(options.iterations, samples) * options.aggregated;
  c.sampling.mode = options.blocking > 0 && c.sampling.batch == 1 ? Mode::Latency : Mode::Throughput;
  c.tuning.fused = options.aggregated;
  c.sampling.graph = options.graph_launches > 0;
  // NCCL registers the buffers of a graph by itself where they come from its allocator, as nccl-tests' do.
  c.tuning.registered = options.registration > 0 || (c.sampling.graph && c.backend == BackendKind::Nccl &&
                                                     variable("NCCL_GRAPH_REGISTER") != "0");
  c.tuning.registration = options.registration == 2 ? Registration::Window : Registration::Buffer;
}

// nccl-tests moves through buffers of the largest size from call to call, and so may outrun the GPU's cache.
Cache cache_for(const Case& c, const NcclOptions& options) {
  constexpr int64_t kCachedBytes = 16 << 20;
  if (c.memory == Memory::Host || c.size_bytes == 0) return Cache::Warm;
  const int64_t places =
      std::min(options.max_bytes / c.size_bytes, int64_t{options.iterations} * options.aggregated);
  return places > 1 && places * c.size_bytes > kCachedBytes ? Cache::Cold : Cache::Warm;
}

// The types, reductions and roots, each of which gets all the sizes. `all` means all that can run here.
std::vector<Case> series_of(Case c, const NcclOptions& options, const Gpus& gpus, int group_ranks) {
  const bool on_mpi = c.backend == BackendKind::Mpi;
  const auto is_wanted_type = [&](DataType type) {
    if (options.dtype) return type == *options.dtype;
    if (!is_float(type) || size_of(type) > 2) return true;
    return on_mpi ? !reduces(c.op) : size_of(type) == 2 || gpus.major >= 9;
  };
  const auto is_wanted_reduction = [&](ReduceOp op) {
    if (!reduces(c.op)) return op == ReduceOp::Sum;
    return options.reduce_op ? op == *options.reduce_op : !on_mpi || op != ReduceOp::Avg;
  };
  const int first_root = has_root(c.op) ? options.root.value_or(0) : 0;
  const int last_root = has_root(c.op) ? options.root.value_or(group_ranks - 1) : 0;
  std::vector<Case> series;
  for (const DataType type : kTypes) {
    for (const ReduceOp op : kReductions) {
      if (!is_wanted_type(type) || !is_wanted_reduction(op)) continue;
      c.dtype = type;
      for (int root = first_root; root <= last_root; ++root) {
        c.own = CollectiveParams{.reduce_op = op, .root = root};
        series.push_back(c);
      }
    }
  }
  return series;
}

void add_rows(NcclPlan& plan, const std::vector<Case>& series) {
  const std::vector<int64_t> sizes = sizes_of(plan.options);
  const auto most_cycles = static_cast<int>(kMostRows / series.size() / sizes.size());
  if (std::max(plan.options.cycles, 1) > most_cycles) refuse_rows();
  if (plan.options.cycles == 0) {
    plan.options.cycles = most_cycles;
    plan.notes.push_back(fmt::format("-N 0 ends after {} cycles", most_cycles));
  }
  for (const Case& first : series) {
    for (int cycle = 0; cycle < plan.options.cycles; ++cycle) {
      for (const int64_t size : sizes) {
        Case& row = plan.rows.emplace_back(first);
        row.cycle = cycle;
        row.size_bytes = size;
        row.sampling.cache = cache_for(row, plan.options);
      }
    }
  }
}

// A sweep for each row, so that its halves run together and it can be printed.
std::string config_of(const std::string& program, const std::vector<Case>& rows) {
  const std::initializer_list<std::string_view> varied{"dtype", "reduce_op", "root",
                                                       "group", "cache",     "cycle"};
  const Case& first = rows[0];
  std::vector<std::string> sweeps;
  for (const Case& row : rows)
    sweeps.push_back(fmt::format(R"({{{}"size":{}}})", settings_of(row, varied, &first), row.size_bytes));
  const std::string fixed =
      settings_of(first, {"op", "backend", "memory", "timer", "mode", "warmup", "iterations", "batch",
                          "fused", "graph", "registered", "registration"});
  return fmt::format(R"({{"name":"{}","defaults":{{{}{}{}"in_place":[false,true]}},"sweeps":[{}]}})", program,
                     fixed, settings_of(first, varied), settings_of(in_place(first), {"aliased"}),
                     fmt::join(sweeps, ","));
}

void choose_devices(Job& job) {
  const std::optional<int> named = first_device();
  if (!named) return;
  const auto first = static_cast<size_t>(*named);
  const std::optional<std::string> limited = find_variable("CUDA_VISIBLE_DEVICES");
  const std::vector<std::string_view> visible = split(limited ? *limited : std::string_view(), ',');
  std::vector<std::string> chosen;
  for (size_t device = first; device < first + job.own_ranks; ++device) {
    if (!limited) chosen.push_back(std::to_string(device));
    if (limited && device < visible.size()) chosen.emplace_back(visible[device]);
  }
  job.environment.emplace_back("CUDA_VISIBLE_DEVICES", fmt::format("{}", fmt::join(chosen, ",")));
}

// Without -T, half a row has time for all its calls over a network of 1 Gb/s. Every process must come to the
// same number, so this goes by the flags alone.
int timeout_for(const NcclOptions& options) {
  constexpr double kSlowestBytesPerS = 100e6;
  constexpr double kSlowestLatencyS = 0.01;
  constexpr double kUntimedCalls = 10;
  constexpr double kLongestS = 10'000'000;
  if (options.timeout_s > 0) return options.timeout_s;
  // The warm-up rounds up to a batch, and a graph is launched once more.
  const double batches = options.graph_launches + 2;
  const double calls = batches * options.iterations * options.aggregated + options.warmup + kUntimedCalls;
  const double call_s = kSlowestLatencyS + static_cast<double>(options.max_bytes) / kSlowestBytesPerS;
  return static_cast<int>(std::min(kDefaultTimeoutS + calls * call_s, kLongestS));
}

}  // namespace

// nccl-tests gives an exchange one buffer and makes no copy, so a copy here would read as a slow machine.
Case in_place(Case row) {
  row.edit<CollectiveParams>().in_place = true;
  row.edit<CollectiveParams>().aliased = find_axis("aliased").applies(row);
  return row;
}

std::optional<int> first_device() {
  const std::string text = variable("NCCL_TESTS_DEVICE");
  if (text.empty() || text == "-1") return std::nullopt;
  return naming("NCCL_TESTS_DEVICE", [&] { return whole_number(text, 0, 1023); });
}

NcclPlan plan_nccl_test(const std::string& program, Op op, const NcclOptions& options, const Split& split,
                        const Launcher& launch, const Gpus& gpus) {
  if (options.min_bytes > options.max_bytes) {
    throw Refusal(kBadSize, fmt::format("-b, --minbytes is {}, above -e, --maxbytes at {}", options.min_bytes,
                                        options.max_bytes));
  }
  const int own_ranks = options.threads * options.gpus;
  if (own_ranks > kMostOwnRanks) throw InputError("-g times -t is over {}", kMostOwnRanks);
  NcclPlan plan{options};
  Case c = case_on_backend(gpus, BackendKind::Nccl);
  // The mpi backend needs MPI on every rank, which a forked rank lacks.
  const bool through_mpirun = own_ranks > 1 && c.backend == BackendKind::Mpi;
  if (through_mpirun && launch.ranks > 1) {
    throw InputError(
        "with RINGSIDE_BACKEND=mpi, -g and -t above 1 cannot go with a launcher of several "
        "processes; start {} processes, {} in place of each, with -g 1 -t 1",
        int64_t{own_ranks} * launch.ranks, own_ranks);
  }
  c.op = op;
  c.group = split.grouping();
  shrink_to_fit(plan, gpus.memory_bytes);
  settle_options(plan, c);
  set_timing(c, plan.options);
  add_rows(plan, series_of(c, plan.options, gpus, split.ranks_in_first_group(launch.ranks * own_ranks)));
  plan.job = {.config = launch.rank == 0 ? config_of(program, plan.rows) : "",
              .timeout_s = timeout_for(options),
              .own_ranks = own_ranks,
              .through_mpirun = through_mpirun};
  if (options.cta_policy >= 0 && variable("NCCL_CTA_POLICY").empty())
    plan.job.environment.emplace_back("NCCL_CTA_POLICY", std::to_string(options.cta_policy));
  if (through_mpirun || split.asked() || (has_root(op) && !options.root))
    plan.needed_ranks = launch.ranks * own_ranks;
  choose_devices(plan.job);
  return plan;
}

}  // namespace ringside::compat
