// nccl-tests' programs: their table, footer and exit codes.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "bench/compat/nccl_options.hpp"
#include "bench/ops/axes.hpp"

namespace ringside::compat {
namespace {

constexpr std::array<std::pair<std::string_view, Op>, 9> kPrograms{
    {{"all_reduce_perf", Op::AllReduce},
     {"all_gather_perf", Op::AllGather},
     {"reduce_scatter_perf", Op::ReduceScatter},
     {"broadcast_perf", Op::Broadcast},
     {"reduce_perf", Op::Reduce},
     {"alltoall_perf", Op::AllToAll},
     {"gather_perf", Op::Gather},
     {"scatter_perf", Op::Scatter},
     {"sendrecv_perf", Op::SendRecv}}};

constexpr const char* kHeadings = R"(#
#                                                              out-of-place                       in-place          
#       size         count      type   redop    root     time   algbw   busbw  #wrong     time   algbw   busbw  #wrong 
#        (B)    (elements)                               (us)  (GB/s)  (GB/s)             (us)  (GB/s)  (GB/s)         
)";

// What the table needs of a case.
struct Half {
  CaseStatus status;
  int64_t wrong;
  double time_us;  // 0 where there is none

  [[nodiscard]] bool ran() const { return status == CaseStatus::Ok || status == CaseStatus::WrongData; }
};

// nccl-tests has one time for a thread, which waits for all of its -g GPUs. -a chooses among those times.
double time_over_ranks(const CaseResult& result, const NcclOptions& options) {
  std::vector<double> threads;
  for (size_t rank = 0; rank < result.ranks.size(); ++rank) {
    if (rank % options.gpus == 0) threads.push_back(0);
    threads.back() = std::max(threads.back(), result.ranks[rank].time_us.mean);
  }
  if (threads.empty()) return 0;
  if (options.over_ranks == OverRanks::First) return threads[0];
  if (options.over_ranks == OverRanks::Mean)
    return std::accumulate(threads.begin(), threads.end(), 0.0) / static_cast<double>(threads.size());
  return options.over_ranks == OverRanks::Least ? std::ranges::min(threads) : std::ranges::max(threads);
}

// With as many of two decimals as fit.
std::string fitted(double value, size_t width) {
  for (const int decimals : {2, 1, 0}) {
    if (std::string text = fmt::format("{:{}.{}f}", value, width, decimals); text.size() == width)
      return text;
  }
  return fmt::format("{:{}.{}e}", value, width, width > 6 ? 1 : 0);
}

// A report has no process ids, and a GPU's number is its place among those in use on its host.
std::string device_lines(const RunInfo& run, const Split& split) {
  std::map<int, const GpuInfo*> gpu_of_rank;
  for (const GpuInfo& gpu : run.gpus) {
    for (const int rank : gpu.ranks) gpu_of_rank[rank] = &gpu;
  }
  std::map<int, std::string> places;
  for (const HostInfo& host : run.hosts) {
    std::map<const GpuInfo*, size_t> numbers;
    for (const int rank : host.ranks) {
      places[rank] = fmt::format("{:>10} device -1 [] host memory", host.name);
      const GpuInfo* gpu = gpu_of_rank[rank];
      if (gpu == nullptr) continue;
      const size_t number = numbers.emplace(gpu, numbers.size()).first->second;
      const std::string bus_id = canonical_name(gpu->pci_bus_id.substr(0, gpu->pci_bus_id.find('.')));
      places[rank] = fmt::format("{:>10} device {:2} [{}] {}", host.name, number, bus_id, gpu->name);
    }
  }
  std::string text = "#\n# Using devices\n";
  for (const auto& [rank, place] : places)
    text += fmt::format("#  Rank {:2} Group {:2} Pid {:6} on {}\n", rank, split.colour(rank), 0, place);
  return text;
}

bool may_share_gpus() { return variable("NCCL_MULTI_RANK_GPU_ENABLE") == "1"; }

// Ringside would let the ranks share, and a host that has lost a GPU would pass.
void refuse_too_few_gpus(const RunInfo& run) {
  if (may_share_gpus()) return;
  for (const GpuInfo& gpu : run.gpus) {
    if (gpu.ranks.size() < 2) continue;
    throw Refusal(
        kNotImplemented,
        fmt::format(
            "too few GPUs: ranks {} and {} would share one on {}; NCCL_MULTI_RANK_GPU_ENABLE=1 allows that",
            gpu.ranks[0], gpu.ranks[1], gpu.host));
  }
}

NcclExit exit_code_of_error(Cause cause) {
  if (cause == Cause::NcclFailed) return kNcclError;
  return cause == Cause::CudaFailed ? kCudaError : kInternalError;
}

class NcclTest : public DropIn {
 public:
  NcclTest(std::string program, Op op) : program_(std::move(program)), op_(op) {}

  [[nodiscard]] std::string original() const override { return "nccl-tests"; }
  std::vector<Flag> flags() override { return plan_.options.flags(); }

  Job plan(const Launcher& launch, const Gpus& gpus) override {
    if (const std::string text = variable("NCCL_TESTS_MIN_BW"); !text.empty())
      min_busbw_gb_s_ = naming("NCCL_TESTS_MIN_BW", [&] { return parse_number(text); });
    split_ = Split(launch.ranks, plan_.options.threads * plan_.options.gpus);
    plan_ = plan_nccl_test(program_, op_, plan_.options, split_, launch, gpus);
    return plan_.job;
  }

  [[nodiscard]] int start_up_timeout_s() const override {
    return plan_.options.timeout_s > 0 ? plan_.options.timeout_s : kDefaultTimeoutS;
  }

  [[nodiscard]] int exit_code_without_gpu() const override { return kCudaError; }

  // nccl-tests wants a process to see the GPUs of those before it on its host. Ringside does not, so that
  // a launcher may show each only its own.
  [[nodiscard]] Shortage too_few_gpus(const Launcher& launch, const Gpus& gpus) const override {
    const int own_ranks = plan_.job.own_ranks;
    const int needed = first_device().value_or(0) + (may_share_gpus() ? 1 : own_ranks);
    if (needed > gpus.count) {
      return {kNotImplemented, fmt::format("too few GPUs: a process on {} needs {} and sees {}",
                                           own_host_name(), needed, gpus.count)};
    }
    const bool given_its_own = gpus.count == own_ranks && launch.kind == Launcher::Kind::Slurm;
    if (may_share_gpus() || first_device() || given_its_own) return {};
    const bool sees_all_before = (launch.local_rank + 1) * own_ranks <= gpus.count;
    return {.exit_code = sees_all_before ? 0 : kNotImplemented};
  }

  void start(const RunInfo& run) override {
    if (plan_.needed_ranks != 0 && run.ranks != plan_.needed_ranks) {
      throw InputError(
          "MPI started {} ranks, but -g, -t, -r all and NCCL_TESTS_SPLIT were planned for {}; "
          "use mpirun or srun",
          run.ranks, plan_.needed_ranks);
    }
    refuse_too_few_gpus(run);
    ranks_ = run.ranks;
    host_ = run.hosts.at(0).name;
    const NcclOptions& given = plan_.options;
    const bool multiplies = given.step_factor > 1;
    std::string text = fmt::format(
        "{}# Collective test starting: {}\n"
        "# nThread {} nGpus {} minBytes {} maxBytes {} step: {}({}) warmup iters: {} iters: {} agg iters: {} "
        "validation: {} graph: {} unalign: 0\n",
        stand_in_comments(plan_.rows[0], run), program_, given.threads, given.gpus, given.min_bytes,
        given.max_bytes, multiplies ? given.step_factor : given.step_bytes, multiplies ? "factor" : "bytes",
        given.warmup, given.iterations, given.aggregated, given.check, given.graph_launches);
    for (const std::string& note : plan_.notes) text += fmt::format("# {}\n", note);
    print(text + device_lines(run, split_) + kHeadings);
  }

  // Rows that round to one size are one case, so a result may complete several.
  void add(const CaseResult& result) override {
    halves_[result.id] = {result.status, result.wrong, time_over_ranks(result, plan_.options)};
    if (result.status != CaseStatus::Ok) note_failure(result);
    for (; next_row_ < plan_.rows.size(); ++next_row_) {
      Case c = plan_.rows[next_row_];
      c.ranks = ranks_;
      const auto first = halves_.find(case_id(c));
      const auto second = halves_.find(case_id(in_place(c)));
      if (first == halves_.end() || second == halves_.end()) return;
      if (first->second.ran() && second->second.ran()) print_row(c, first->second, second->second);
    }
  }

  [[nodiscard]] int translate(ExitCode code) const override {
    if (code == ExitCode::Ok) return 0;
    if (code == ExitCode::BadInput) return kInvalidUsage;
    if (code == ExitCode::WrongData) return kWrongOrSlow;
    return code == ExitCode::Timeout ? kTimedOut : kInternalError;
  }

  // Scripts look for the footer's "OK", so a run that lacks a row has no footer unless that says "FAILED".
  int finish(ExitCode code) override {
    const size_t missing = plan_.rows.size() - printed_rows_;
    if (wrong_halves_ == 0 && (missing > 0 || code != ExitCode::Ok)) {
      const int exit_code =
          failure_ != 0 ? failure_ : translate(code == ExitCode::Ok ? ExitCode::Failure : code);
      print(fmt::format("{}: Test {} ({} of {} rows are missing)\n", host_,
                        exit_code == kTimedOut ? "timeout" : "failure", missing, plan_.rows.size()));
      if (code == ExitCode::Ok)
        fmt::print(stderr, "{}: some rows could not run: {}\n", program_, last_reason_);
      return exit_code;
    }
    constexpr double kTolerated = 0.9;
    const double mean_busbw = printed_rows_ > 0 ? busbw_sum_ / static_cast<double>(2 * printed_rows_) : 0;
    const bool slow = min_busbw_gb_s_ && mean_busbw < *min_busbw_gb_s_ * kTolerated;
    const auto verdict = [](bool failed) { return failed ? "FAILED" : "OK"; };
    print(
        fmt::format("# Out of bounds values : {} {}\n# Avg bus bandwidth    : {:g} {}\n#\n"
                    "# Collective test concluded: {}\n\n",
                    wrong_halves_, verdict(wrong_halves_ > 0), mean_busbw,
                    min_busbw_gb_s_ ? verdict(slow) : "", program_));
    return wrong_halves_ > 0 || slow ? kWrongOrSlow : 0;
  }

 private:
  void note_failure(const CaseResult& result) {
    if (std::exchange(last_reason_, result.reason) != result.reason)
      print(fmt::format("# {}: {}: {}\n", name_of(result.status), result.id, result.reason));
    if (result.status == CaseStatus::WrongData) ++wrong_halves_;
    if (result.status == CaseStatus::Timeout) failure_ = kTimedOut;
    if (failure_ != 0 && failure_ != kNotImplemented) return;  // the first error counts, before any skip
    if (result.status == CaseStatus::Skipped) failure_ = kNotImplemented;
    if (result.status == CaseStatus::Error) failure_ = exit_code_of_error(result.cause);
  }

  void print_row(const Case& c, const Half& first, const Half& second) {
    const int group_ranks = split_.ranks_in_first_group(ranks_);
    const Extent extent = extent_of(c, group_ranks);
    // nccl-tests shows -o for sendrecv, which reduces nothing.
    const std::string_view reduction =
        reduces(op_) || op_ == Op::SendRecv
            ? name_of(plan_.options.reduce_op.value_or(collective_of(c).reduce_op))
            : "none";
    std::string row = fmt::format("{:12}  {:12}  {:>8}  {:>6}  {:6}", extent.size_bytes, extent.count,
                                  kTypeNames[std::ranges::find(kTypes, c.dtype) - kTypes.begin()], reduction,
                                  has_root(op_) ? collective_of(c).root : -1);
    const auto add_half = [&](const Half& half, bool checked) {
      const double algbw =
          half.time_us > 0 ? static_cast<double>(extent.size_bytes) / half.time_us / 1000 : 0;
      const double busbw = algbw * bus_factor(op_, group_ranks);
      busbw_sum_ += busbw;
      row += fmt::format(
          "  {}  {}  {}  {:>6}", fitted(half.time_us, 7), fitted(algbw, 6), fitted(busbw, 6),
          checked || half.wrong > 0 ? fmt::format("{:g}", static_cast<double>(half.wrong)) : "N/A");
    };
    add_half(first, plan_.options.check > 0);
    // nccl-tests does not check an exchange in place, and parsers expect its N/A.
    add_half(second, plan_.options.check > 0 && op_ != Op::AllToAll && op_ != Op::SendRecv);
    print(row + "\n");
    ++printed_rows_;
  }

  std::string program_;
  Op op_;
  NcclPlan plan_;
  Split split_;
  std::optional<double> min_busbw_gb_s_;

  int ranks_ = 0;
  std::string host_;
  std::map<std::string, Half> halves_;  // by case id
  size_t next_row_ = 0;
  size_t printed_rows_ = 0;
  double busbw_sum_ = 0;
  int wrong_halves_ = 0;
  int failure_ = 0;
  std::string last_reason_;
};

}  // namespace

std::unique_ptr<DropIn> make_nccl_test(const std::string& program) {
  for (const auto& [name, op] : kPrograms) {
    if (program == name || program == fmt::format("{}_mpi", name))
      return std::make_unique<NcclTest>(program, op);
  }
  return nullptr;
}

}  // namespace ringside::compat
