// MSCCL++'s mscclpp_ep_bench: its flags, and the summary that its runner reads.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench/compat/drop_in.hpp"
#include "bench/formats/import/stand_in.hpp"
#include "bench/ops/expert/expert.hpp"

namespace ringside::compat {
namespace {

constexpr int kWholeGpuBlocks = 130;

struct Spread {
  double min = INFINITY;
  double max = 0;
};

// The least of one figure over the ranks, and the most of another.
Spread spread_of(const std::vector<RankResult>& ranks, double Summary::*low, double Summary::*high) {
  Spread spread;
  for (const RankResult& rank : ranks)
    spread = {std::min(spread.min, rank.time_us.*low), std::max(spread.max, rank.time_us.*high)};
  return spread;
}

double gb_s(double bytes, double time_us) { return time_us > 0 ? bytes / time_us / 1000 : 0; }

std::string host_lines(const std::string& label, double mean_us, const std::vector<RankResult>& ranks,
                       double bytes) {
  const Spread spread = spread_of(ranks, &Summary::min, &Summary::max);
  return fmt::format("{:16}  avg={:.2f} us, min={:.2f} us, max={:.2f} us\n{:18}throughput: avg={:.2f} GB/s\n",
                     label, mean_us, spread.min, spread.max, "", gb_s(bytes, mean_us));
}

std::string kernel_lines(const char* label, const PhaseResult& phase, double bytes) {
  const Spread means = spread_of(phase.ranks, &Summary::mean, &Summary::mean);
  return fmt::format(
      "{:13}min={:.2f} us (representative)  [avg={:.2f}, max={:.2f} us -- rank skew]\n"
      "{:18}throughput @min: {:.2f} GB/s\n",
      label, means.min, phase.rank_mean_us, means.max, "", gb_s(bytes, means.min));
}

double selected_bytes(const PhaseResult& phase) { return std::stod(field_text(phase.bytes, "selected")); }

class EpBench : public DropIn {
 public:
  [[nodiscard]] std::string original() const override { return "MSCCL++"; }

  std::vector<Flag> flags() override {
    constexpr int kMostCalls = 10'000'000;
    static constexpr auto kAlgorithms = name_list("ll", "low-latency");
    return {
        {'a', "algorithm", "NAME", "ll, the only one",
         [](const std::string& text) { index_of_name("algorithm", text, kAlgorithms); }},
        {'t', "num-tokens", "N", "tokens on each rank [128]", whole_into(experts_.tokens, 1, 8192)},
        {'d', "hidden", "N", "channels in a token, a multiple of 8 [7168]",
         whole_into(experts_.model.hidden, 8, 1 << 17)},
        {'k', "num-topk", "N", "experts that a token chooses [8]", whole_into(experts_.model.top_k, 1, 32)},
        {'e', "num-experts", "N", "experts, a multiple of the ranks [256]",
         whole_into(experts_.model.experts, 1, 1024)},
        {'w', "num-warmup", "N", "untimed iterations [10]", whole_into(case_.sampling.warmup, 0, kMostCalls)},
        {'i', "num-iters", "N", "timed iterations [50]",
         whole_into(case_.sampling.iterations, 1, kMostCalls)},
        {0, "num-blocks", "N", "the most thread blocks for a rank [130]",
         whole_into(case_.tuning.blocks, 1, 1024)},
        {0, "seed", "N", "seeds the routing [46020]", whole_into(case_.seed, 0, INT32_MAX)},
        {0, "kernel-timing", "", "also time the kernels, through CUPTI",
         [this](const std::string&) { kernel_timing_ = true; }},
        {0, "dispatch-dtype", "NAME", "bf16 or fp8_e4m3 [bf16]",
         [this](const std::string& text) {
           experts_.dispatch_dtype = parse_enum<DispatchType>("type", text);
         }},
        {0, "combine-mode", "NAME", "rank_local_reduce or direct_send [rank_local_reduce]",
         [this](const std::string& text) { experts_.combine = parse_enum<CombineMode>("mode", text); }},
        {0, "out", "DIR", "also write Ringside's reports there [$RINGSIDE_OUT]",
         [this](const std::string& text) { out_ = text; }},
    };
  }

  Job plan(const Launcher& launch, const Gpus& gpus) override {
    const Case chosen = case_on_backend(gpus, launch.one_host ? BackendKind::Peer : BackendKind::Nccl);
    case_.backend = chosen.backend;
    case_.memory = chosen.memory;
    if (launch.rank == 0 && !runs_on_gpu(case_) && case_.tuning.blocks != kWholeGpuBlocks)
      print("# --num-blocks has no effect on MPI\n");
    // The runner always passes the default, which a smaller GPU or a share of one cannot hold.
    if (case_.tuning.blocks == kWholeGpuBlocks && (gpus.sms < kWholeGpuBlocks || launch.ranks > gpus.count))
      case_.tuning.blocks = 0;
    // The original masks ten slots that it draws with replacement.
    const double kept = std::pow(1 - 1.0 / (experts_.tokens * experts_.model.top_k), 10);
    experts_.masked = std::round((1 - kept) * 1e6) / 1e6;
    const char* timers = !runs_on_gpu(case_) ? R"("host")"
                         : kernel_timing_    ? R"("events","cupti")"
                                             : R"("events")";
    return {.config = fmt::format(R"({{"name":"mscclpp_ep_bench","sweeps":[{{{}"timer":[{}]}}]}})",
                                  settings_of(case_, {"op", "backend", "memory", "tokens", "hidden", "top_k",
                                                      "experts", "warmup", "iterations", "blocks", "seed",
                                                      "masked", "dispatch_dtype", "combine"}),
                                  timers),
            .timeout_s = kDefaultTimeoutS,
            .out = out_};
  }

  [[nodiscard]] int exit_code_without_gpu() const override { return 1; }

  void start(const RunInfo& run) override { run_ = run; }

  void add(const CaseResult& result) override {
    results_.push_back(result);
    if (result.status == CaseStatus::Skipped)
      fmt::print(stderr, "mscclpp_ep_bench: it cannot run: {}\n", result.reason);
  }

  [[nodiscard]] int translate(ExitCode code) const override { return code == ExitCode::Ok ? 0 : 1; }

  // The runner only warns of an exit code, so a failed run must print no figures.
  int finish(ExitCode code) override {
    const bool all_ok =
        std::ranges::all_of(results_, [](auto& each) { return each.status == CaseStatus::Ok; });
    if (code != ExitCode::Ok || !all_ok || results_.empty()) return 1;
    print(stand_in_comments(case_, run_) + settings_line() + summary());
    return 0;
  }

 private:
  [[nodiscard]] std::string settings_line() const {
    const std::string workspace = field_text(results_[0].resolved, "workspace_bytes");
    return fmt::format(
        "[cfg] algorithm=LOW_LATENCY num_ranks={} tokens/rank={} hidden={} num_experts={} top_k={} "
        "warmup={} iters={} dispatch_dtype={} combine_mode={} symmetric_buffer_bytes={} is_internode={:d}\n",
        run_.ranks, experts_.tokens, experts_.model.hidden, experts_.model.experts, experts_.model.top_k,
        case_.sampling.warmup, case_.sampling.iterations, name_of(experts_.dispatch_dtype),
        name_of(experts_.combine), workspace.empty() ? "0" : workspace, run_.hosts.size() > 1);
  }

  [[nodiscard]] std::string summary() const {
    const CaseResult& host = results_[0];
    const PhaseResult& dispatch = host.phases.at(0);
    const PhaseResult& combine = host.phases.at(1);
    const double dispatch_bytes = selected_bytes(dispatch) / run_.ranks;
    const double combine_bytes = selected_bytes(combine) / run_.ranks;
    const char* type = experts_.dispatch_dtype == DispatchType::Bf16 ? "BF16" : "FP8_E4M3";

    std::string text = fmt::format("\n=== Summary (Low Latency, across {} ranks) ===\n", run_.ranks);
    text += "\n--- Host-observed performance ---\n";
    text += host_lines(fmt::format("Dispatch ({}):", type), dispatch.rank_mean_us, dispatch.ranks,
                       dispatch_bytes);
    text += host_lines("Combine (BF16):", combine.rank_mean_us, combine.ranks, combine_bytes);
    text += host_lines("Total (D+C):", host.metrics.get("rank_mean_us").value_or(0), host.ranks,
                       dispatch_bytes + combine_bytes);
    text += "\n--- Kernel-only performance ---\n";
    if (const CaseResult& last = results_.back(); last.timer == TimerKind::Cupti) {
      text += kernel_lines("Dispatch:", last.phases.at(0), dispatch_bytes);
      text += kernel_lines("Combine:", last.phases.at(1), combine_bytes);
    } else {
      text += "  NOTE: CUPTI kernel timing unavailable (rc=-1) or captured 0 LL kernels.\n";
    }
    return text + fmt::format(
                      "\nByte counts: dispatch={:.2f} MB ({}), combine={:.2f} MB (BF16), selections={:.0f}\n",
                      dispatch_bytes / 1e6, type, combine_bytes / 1e6,
                      combine_bytes / 2 / experts_.model.hidden);
  }

  Case case_{.op = Op::ExpertParallel, .seed = 46020, .tuning = {.blocks = kWholeGpuBlocks}};
  ExpertParams& experts_ = case_.edit<ExpertParams>();
  bool kernel_timing_ = false;
  std::string out_;
  RunInfo run_;
  std::vector<CaseResult> results_;  // by events or the host's clock, and then by CUPTI
};

}  // namespace

std::unique_ptr<DropIn> make_ep_bench() { return std::make_unique<EpBench>(); }

}  // namespace ringside::compat
