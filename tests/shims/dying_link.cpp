// Preloaded into a job on NCCL's sockets, this is a link that dies. Once the rank $FAULT_RANK has received
// $FAULT_AFTER_BYTES through NCCL, nothing more comes. MPI's own sockets carry on, as on another network.
#include <dlfcn.h>
#include <sys/types.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdio>

#include "tests/shims/fault.hpp"

namespace {

bool is_in_nccl(const void* code) {
  Dl_info found{};
  return dladdr(code, &found) != 0 &&
         std::string_view(found.dli_fname).find("libnccl") != std::string_view::npos;
}

void announce_death() {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  std::fprintf(stderr, "the link died at %.3f\n", now.count());
}

}  // namespace

extern "C" __attribute__((visibility("default"))) ssize_t recv(int socket, void* data, size_t bytes,
                                                               int flags) {
  static const auto real = reinterpret_cast<decltype(&recv)>(dlsym(RTLD_NEXT, "recv"));
  static const bool faulty = is_faulty_rank();
  static std::atomic<long> left_bytes = std::atol(std::getenv("FAULT_AFTER_BYTES"));
  if (!faulty || !is_in_nccl(__builtin_return_address(0))) return real(socket, data, bytes, flags);
  if (left_bytes < 0) {
    if (static std::atomic_flag announced; !announced.test_and_set()) announce_death();
    errno = ETIMEDOUT;
    return -1;
  }
  const ssize_t got = real(socket, data, bytes, flags);
  if (got > 0) left_bytes -= got;
  return got;
}
