// Preloaded into an MPI program, this makes one size of all-reduce slower, as a bad change to the library
// might. SLOW_BYTES gives the size, and SLOW_PERCENT how much longer each such call takes.
#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>

namespace {

double setting(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? 0 : std::strtod(text, nullptr);
}

}  // namespace

extern "C" int MPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                             MPI_Comm comm) {
  using Clock = std::chrono::steady_clock;
  static const double slow_bytes = setting("SLOW_BYTES");
  static const double share = setting("SLOW_PERCENT") / 100;
  int element_bytes = 0;
  PMPI_Type_size(datatype, &element_bytes);
  const auto start = Clock::now();
  const int result = PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
  if (static_cast<double>(count) * element_bytes == slow_bytes) {
    // Among calls that follow back to back, one rank's delay lengthens the other's next call. The cap ends
    // that.
    const auto now = Clock::now();
    const auto end =
        now + std::min<std::chrono::duration<double>>((now - start) * share, std::chrono::milliseconds(1));
    while (Clock::now() < end) {
    }
  }
  return result;
}
