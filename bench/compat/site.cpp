#include "bench/compat/site.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <system_error>

#include "bench/model/build.hpp"

namespace ringside::compat {
namespace {

int number_in(const char* name) { return std::atoi(variable(name).c_str()); }

// The numbers are those of cuda.h, which a build without CUDA lacks.
void ask_driver(Gpus& gpus) {
  constexpr int kStubLibrary = 34;
  constexpr int kNoDevice = 100;
  constexpr int kSmCount = 16;
  constexpr int kMajor = 75;
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == nullptr) return;
  const auto call = [driver]<class... Args>(const char* name, Args... args) {
    return reinterpret_cast<int (*)(Args...)>(dlsym(driver, name))(args...);
  };
  gpus.present = true;
  const int status = call("cuInit", 0U);
  gpus.present = status != kStubLibrary && status != kNoDevice;
  int device = 0;
  if (status != 0 || call("cuDeviceGet", &device, 0) != 0) return;
  call("cuDeviceGetCount", &gpus.count);
  call("cuDeviceGetAttribute", &gpus.sms, kSmCount, device);
  call("cuDeviceGetAttribute", &gpus.major, kMajor, device);
  call("cuDeviceTotalMem_v2", &gpus.memory_bytes, device);
}

}  // namespace

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// The innermost launcher comes first, since an mpirun may start its helpers through srun.
Launch find_launch() {
  if (const int ranks = number_in("OMPI_COMM_WORLD_SIZE"); ranks > 0)
    return {number_in("OMPI_COMM_WORLD_RANK"), ranks, number_in("OMPI_COMM_WORLD_LOCAL_SIZE") < ranks};
  const int local_ranks = number_in("MPI_LOCALNRANKS");
  const bool slurm_spans_hosts = number_in("SLURM_STEP_NUM_NODES") > 1;
  if (const int ranks = number_in("PMI_SIZE"); ranks > 0)
    return {number_in("PMI_RANK"), ranks, local_ranks > 0 ? local_ranks < ranks : slurm_spans_hosts};
  if (const int ranks = number_in("SLURM_STEP_NUM_TASKS"); ranks > 0)
    return {number_in("SLURM_PROCID"), ranks, slurm_spans_hosts};
  return {};
}

// In a process of its own, so that this one has none of the driver's threads and is no client of MPS.
Gpus find_gpus() {
  if (!built_with_cuda()) return {};
  void* shared = mmap(nullptr, sizeof(Gpus), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  const pid_t child = shared == MAP_FAILED ? -1 : fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot look for GPUs");
  if (child == 0) {
    ask_driver(*static_cast<Gpus*>(shared));
    _exit(0);
  }
  waitpid(child, nullptr, 0);
  const Gpus gpus = *static_cast<Gpus*>(shared);
  munmap(shared, sizeof(Gpus));
  return gpus;
}

Case case_on_backend(const Gpus& gpus, BackendKind with_gpu) {
  Case c;
  c.backend = gpus.present ? with_gpu : BackendKind::Mpi;
  if (const std::string named = variable("RINGSIDE_BACKEND"); !named.empty()) {
    const auto built_in = std::span(kNames<BackendKind>).first(static_cast<size_t>(BackendKind::Plugin));
    c.backend = static_cast<BackendKind>(index_of_name("RINGSIDE_BACKEND", named, built_in));
  }
  c.memory = gpus.present || c.backend != BackendKind::Mpi ? Memory::Device : Memory::Host;
  return c;
}

}  // namespace ringside::compat
