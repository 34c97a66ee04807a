#include "bench/compat/site.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <system_error>

#include "bench/model/build.hpp"

namespace ringside::compat {
namespace {

// Plain bytes, which go through a pipe in one piece.
struct Answer {
  std::array<char, 256> problem{};
  int count = 0;
  int sms = 0;
  int major = 0;
  int64_t memory_bytes = 0;
};

// Returns the problem, if any. The numbers are those of cuda.h, which a build without CUDA lacks.
std::string ask_driver(Answer& answer) {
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
  call("cuDeviceGetCount", &answer.count);
  call("cuDeviceGetAttribute", &answer.sms, kSmCount, device);
  call("cuDeviceGetAttribute", &answer.major, kMajor, device);
  call("cuDeviceTotalMem_v2", &answer.memory_bytes, device);
  if (answer.major < 8) return "the GPU is older than sm_80, which Ringside's kernels need";
  return built_with_cuda() ? "" : "this build of Ringside has no CUDA";
}

}  // namespace

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

// In a process of its own, so that this one has none of the driver's threads, is no client of MPS, and
// outlives a driver that hangs or crashes.
std::optional<Gpus> find_gpus(int timeout_s) {
  std::array<int, 2> ends{};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot look for GPUs");
  Answer answer;
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // Whoever reads these would wait for a process that is stuck in the driver.
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(open("/dev/null", O_WRONLY), stream);
    ask_driver(answer).copy(answer.problem.data(), answer.problem.size() - 1);
    _exit(write(ends[1], &answer, sizeof answer) < 0 ? 1 : 0);
  }
  close(ends[1]);
  pollfd readable{ends[0], POLLIN, 0};
  const bool ended = poll(&readable, 1, std::min(timeout_s, INT_MAX / 1000) * 1000) > 0;
  const bool answered = ended && read(ends[0], &answer, sizeof answer) == sizeof answer;
  close(ends[0]);
  if (!ended) {
    kill(child, SIGKILL);  // and no wait, since it may never leave the driver
    return std::nullopt;
  }
  waitpid(child, nullptr, 0);
  return Gpus{answered ? answer.problem.data() : "the NVIDIA driver crashed", answer.count, answer.sms,
              answer.major, answer.memory_bytes};
}

std::optional<BackendKind> named_backend() {
  const std::string named = variable("RINGSIDE_BACKEND");
  if (named.empty()) return std::nullopt;
  const auto built_in = std::span(kNames<BackendKind>).first(static_cast<size_t>(BackendKind::Plugin));
  return static_cast<BackendKind>(index_of_name("RINGSIDE_BACKEND", named, built_in));
}

Case case_on_backend(const Gpus& gpus, BackendKind by_default) {
  Case c;
  c.backend = named_backend().value_or(by_default);
  c.memory = c.backend == BackendKind::Mpi && !gpus.problem.empty() ? Memory::Host : Memory::Device;
  return c;
}

}  // namespace ringside::compat
