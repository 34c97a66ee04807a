// Writes the folder of a made-up job through the product's own writer, with 8 ranks and GPUs on each host.
// Of every five cases, one is of experts and one runs in a group for each host.
// usage: large_job FOLDER RANKS CASES SEED [LATE_RANK SLOW_HOST]
#include <fmt/core.h>

#include <random>

#include "bench/formats/run_folder.hpp"

namespace ringside {
namespace {

constexpr int kRanksPerHost = 8;

struct Job {
  int ranks = 0;
  int cases = 0;
  int seed = 0;
  int late_rank = -1;
  int slow_host = -1;
};

RunInfo run_of(const Job& job) {
  RunInfo run{.name = "large_job",
              .started = fmt::format("2026-01-01T00:{:02}:00Z", job.seed % 60),
              .ranks = job.ranks,
              .planned_cases = job.cases};
  for (int rank = 0; rank < job.ranks; ++rank) {
    if (rank % kRanksPerHost == 0) run.hosts.push_back({fmt::format("node{:04}", rank / kRanksPerHost), {}});
    run.hosts.back().ranks.push_back(rank);
    run.gpus.push_back({.uuid = fmt::format("GPU-00000000-0000-0000-0000-{:012x}", rank),
                        .name = "NVIDIA H100 80GB HBM3",
                        .host = run.hosts.back().name,
                        .pci_bus_id = fmt::format("0000:{:02x}:00.0", rank % kRanksPerHost),
                        .compute_capability = "9.0",
                        .sms = 132,
                        .memory_bytes = int64_t{80} << 30,
                        .ranks = {rank}});
  }
  return run;
}

class CaseMaker {
 public:
  CaseMaker(const Job& job, const RunInfo& run) : job_(job), run_(run), random_(job.seed) {}

  CaseResult make(int index) {
    const bool of_experts = index % 5 == 3;
    const bool grouped = index % 5 == 4;
    const std::string op = of_experts ? "expert_parallel" : "all_reduce";
    const int64_t bytes = int64_t{1024} * (index + 1);
    const double time_us = 200 + index;
    CaseResult result{.id = fmt::format("{}/nccl/device/ranks={}/size={}{}", op, job_.ranks, bytes,
                                        grouped ? "/group=host" : ""),
                      .params = {{"op", op},
                                 {"backend", std::string("nccl")},
                                 {"memory", std::string("device")},
                                 {"ranks", int64_t{job_.ranks}},
                                 {"size_bytes", bytes}},
                      .timer = TimerKind::Cupti,
                      .time_us = near(time_us),
                      .samples = 20,
                      .metrics = {{"busbw_gb_s", rate(bytes, time_us)}},
                      .ranks = ranks_near(time_us)};
    if (job_.late_rank >= 0) result.late_rank = job_.late_rank;
    if (of_experts) {
      for (const char* name : {"dispatch", "combine"})
        result.phases.push_back(
            {.name = name, .time_us = near(time_us / 2), .ranks = ranks_near(time_us / 2)});
    }
    for (int host = 0; grouped && host < std::ssize(run_.hosts); ++host) {
      const Summary own_us = near(host == job_.slow_host ? 2 * time_us : time_us);
      result.groups.push_back(
          {run_.hosts[host].ranks, bytes, own_us, rate(bytes, own_us.p50), rate(bytes, own_us.p50)});
    }
    return result;
  }

 private:
  static double rate(int64_t bytes, double time_us) { return static_cast<double>(bytes) / time_us / 1e3; }

  double between(double low, double high) { return std::uniform_real_distribution(low, high)(random_); }

  Summary near(double time_us) {
    const double t = time_us * between(0.995, 1.005);
    return {t, t * 1.01, t * 0.97, t * 1.2, t * 1.15, t * 0.99, t * 1.01, t * 0.02};
  }

  std::vector<RankResult> ranks_near(double time_us) {
    std::vector<RankResult> ranks(job_.ranks);
    for (int rank = 0; rank < job_.ranks; ++rank)
      ranks[rank] = {rank, near(time_us), rank == job_.late_rank ? 2000 : between(0, 10)};
    return ranks;
  }

  const Job& job_;
  const RunInfo& run_;
  std::mt19937 random_;
};

void write_job(const std::string& path, const Job& job) {
  Report report{.status = RunStatus::Ok, .run = run_of(job)};
  const RunFolder folder(path, /*overwrite=*/true);
  folder.start(report.run);
  CaseMaker maker(job, report.run);
  for (int index = 0; index < job.cases; ++index) report.cases.push_back(folder.append(maker.make(index)));
  folder.finish(report);
}

}  // namespace
}  // namespace ringside

int main(int argc, char** argv) try {
  if (argc != 5 && argc != 7)
    throw std::invalid_argument("usage: FOLDER RANKS CASES SEED [LATE_RANK SLOW_HOST]");
  ringside::write_job(argv[1], {.ranks = std::stoi(argv[2]),
                                .cases = std::stoi(argv[3]),
                                .seed = std::stoi(argv[4]),
                                .late_rank = argc == 7 ? std::stoi(argv[5]) : -1,
                                .slow_host = argc == 7 ? std::stoi(argv[6]) : -1});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "large_job: %s\n", error.what());
  return 1;
}
