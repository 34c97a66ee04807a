// Does the work of the command by whose name it was started.
#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <set>
#include <sstream>

#include "bench/compat/drop_in.hpp"
#include "bench/model/build.hpp"
#include "bench/system/process.hpp"

namespace ringside::compat {
namespace {

// A launcher ends every rank when one fails, and takes that one's exit code. Rank 0 must get there first.
void let_rank_0_finish(const Launcher& launch) {
  constexpr unsigned kGraceS = 5;
  if (!launch.is_first) sleep(kGraceS);
}

// Returns the problem, if any. The numbers are those of cuda.h, which a build without CUDA lacks.
std::string ask_driver(Gpus& gpus) {
  constexpr int kSmCount = 16;
  constexpr int kMajor = 75;
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == nullptr) return fmt::format("the NVIDIA driver does not load ({})", dlerror());
  const auto call = [driver]<class... Args>(const char* name, Args... args) {
    return reinterpret_cast<int (*)(Args...)>(dlsym(driver, name))(args...);
  };
  int device = 0;
  int status = call("cuInit", 0U);
  if (status == 0) status = call("cuDeviceGet", &device, 0);
  if (status != 0) {
    const char* text = nullptr;
    call("cuGetErrorString", status, &text);
    return fmt::format("CUDA failed with error {} ({})", status, text != nullptr ? text : "unknown");
  }
  call("cuDeviceGetCount", &gpus.count);
  call("cuDeviceGetAttribute", &gpus.sms, kSmCount, device);
  call("cuDeviceGetAttribute", &gpus.major, kMajor, device);
  call("cuDeviceTotalMem_v2", &gpus.memory_bytes, device);
  if (gpus.major < 8) return "the GPU is older than sm_80, which Ringside's kernels need";
  return built_with_cuda() ? "" : "this build of Ringside has no CUDA";
}

// In a process of its own, so that this one has none of the driver's threads, is no client of MPS, and
// outlives a driver that hangs or crashes.
Gpus find_gpus(const DropIn& command) {
  Pipe pipe;
  Gpus gpus;
  const pid_t child = fork_child(SIGKILL, "cannot look for GPUs");
  if (child == 0) {
    // Whoever reads these would wait for a process that is stuck in the driver.
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(open("/dev/null", O_WRONLY), stream);
    const std::string problem = ask_driver(gpus);
    const std::string answer =
        fmt::format("{} {} {} {} {}", gpus.count, gpus.sms, gpus.major, gpus.memory_bytes, problem);
    _exit(write(pipe.write_end(), answer.data(), answer.size()) < 0 ? 1 : 0);
  }
  pipe.close_write_end();
  if (const int timeout_s = command.start_up_timeout_s();
      !pipe.await(std::min(timeout_s, INT_MAX / 1000) * 1000)) {
    kill(child, SIGKILL);  // and no wait, since it may never leave the driver
    throw Refusal(
        command.translate(ExitCode::Timeout),
        fmt::format("the NVIDIA driver on {} did not answer within {} s", own_host_name(), timeout_s));
  }
  std::istringstream answer(pipe.read());
  waitpid(child, nullptr, 0);
  if (!(answer >> gpus.count >> gpus.sms >> gpus.major >> gpus.memory_bytes))
    return {.problem = "the NVIDIA driver crashed"};
  std::getline(answer >> std::ws, gpus.problem, '\0');
  return gpus;
}

Shortage shortage_of(const DropIn& command, const Launcher& launch, const Gpus& gpus) {
  if (named_backend() == BackendKind::Mpi) return {};
  if (gpus.problem.empty()) return command.too_few_gpus(launch, gpus);
  return {command.exit_code_without_gpu(),
          fmt::format("no usable GPU on {}: {}; RINGSIDE_BACKEND=mpi measures host memory instead",
                      own_host_name(), gpus.problem)};
}

// A process that lacks its GPUs still joins the others, which would otherwise wait for it under srun. Once
// they have failed together it leaves first, so that the launcher takes its exit code.
int run_job(DropIn& command, const std::string& name, const Launcher& launch) {
  const bool speaks = launch.rank == 0;
  const Gpus gpus = speaks || named_backend() != BackendKind::Mpi ? find_gpus(command) : Gpus();
  const Job job = command.plan(launch, gpus);
  const Shortage shortage = shortage_of(command, launch, gpus);
  const bool doomed = !shortage.reason.empty();
  if (doomed && launch.ranks == 1) throw Refusal(shortage.exit_code, shortage.reason);
  bool started = false;
  const auto start = [&](const RunInfo& run) {
    if (doomed) throw Refusal(shortage.exit_code, shortage.reason);  // so that no table begins
    command.start(run);
    started = true;
  };
  std::set<std::string> warnings;
  const auto add = [&](const CaseResult& result) {
    const std::string warning = field_text(result.resolved, "warning");
    if (!warning.empty() && warnings.insert(warning).second) print(fmt::format("# warning: {}\n", warning));
    command.add(result);
  };
  const ResultListener listener{.start = start, .add = add};
  const int status = run_child(job, speaks ? &listener : nullptr);
  const bool orderly = status <= static_cast<int>(ExitCode::Inconclusive);
  if (status > 128)
    fmt::print(stderr, "{}: signal {} ended rank {}\n", name, status - 128, launch.rank * job.own_ranks);
  const ExitCode code = orderly ? static_cast<ExitCode>(status) : ExitCode::Failure;
  if (started) return command.finish(code);
  if (code == ExitCode::Ok && job.through_mpirun)
    throw std::runtime_error("the launcher ended without starting the ranks; check RINGSIDE_MPIEXEC");
  const bool refused = orderly && (code == ExitCode::Failure || code == ExitCode::BadInput);
  if (refused && shortage.exit_code != 0) {
    if (doomed) fmt::print(stderr, "{}: {}\n", name, shortage.reason);
    // GPUs may not have been the cause. If rank 0 has begun a table, its exit code must come first.
    if (!doomed) sleep(1);
    return shortage.exit_code;
  }
  // Another process may lack its GPUs, and must then be the first to exit.
  if (refused && launch.ranks > 1 && named_backend() != BackendKind::Mpi) sleep(2);
  if (orderly && code != ExitCode::Ok) let_rank_0_finish(launch);
  return command.translate(code);
}

int run(DropIn& command, const std::string& name, const Launcher& launch, std::span<char*> command_line) {
  const std::vector<Flag> flags = command.flags();
  if (read_flags(flags, command_line)) return run_job(command, name, launch);
  if (launch.rank == 0) {
    print(fmt::format("USAGE: {} [FLAGS]\nRingside's stand-in for this program of {}.\n\n{}", name,
                      command.original(), describe_flags(flags)));
  }
  return 0;
}

int dispatch(std::span<char*> command_line) {
  const std::string name(split(command_line[0], '/').back());
  const auto command = name == "mscclpp_ep_bench" ? make_ep_bench() : make_nccl_test(name);
  if (!command) {
    fmt::print(stderr, "{}: start it through one of the links beside it, such as all_reduce_perf\n", name);
    return static_cast<int>(ExitCode::BadInput);
  }
  const Launcher launch = find_launcher();
  try {
    return run(*command, name, launch, command_line);
  } catch (const std::exception& error) {
    let_rank_0_finish(launch);
    fmt::print(stderr, "{}: {}\n", name, error.what());
    if (const auto* refusal = dynamic_cast<const Refusal*>(&error)) return refusal->exit_code;
    return command->translate(dynamic_cast<const InputError*>(&error) != nullptr ? ExitCode::BadInput
                                                                                 : ExitCode::Failure);
  }
}

}  // namespace
}  // namespace ringside::compat

int main(int argc, char** argv) { return ringside::compat::dispatch({argv, argv + argc}); }
