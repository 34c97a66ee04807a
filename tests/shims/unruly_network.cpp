// Named in NCCL_RMA_PLUGIN, this is a network between pretended hosts that takes every liberty that a real
// one may.
//
// A put waits for a random time, so later ones overtake it, and only then reads its source. Its pieces land
// last to first. A weak signal follows only its own put; a strong one also follows the earlier puts of its
// context.
//
// Each rank lists its puts in $NETWORK_LOG/RANK as they leave: their number, receiver, signal and bytes. The
// rank $FAULT_RANK loses all its puts after the first $FAULT_AFTER_PUTS.
#include <cuda_runtime_api.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <fstream>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "tests/shims/fault.hpp"
#include "tests/shims/nccl_rma_interface.hpp"

namespace {

using Clock = std::chrono::steady_clock;
constexpr size_t kPieceBytes = size_t{256} << 10;

void require(bool holds, const char* doing) {
  if (holds) return;
  std::fprintf(stderr, "the test network failed while %s\n", doing);
  _exit(70);
}

// Every rank registers its regions in one order, so a number names the same one on all.
struct Region {
  std::byte* base;
  size_t bytes;
  size_t number;
};

// What goes ahead of a piece on the wire. A signal has no piece.
struct Frame {
  size_t region;
  size_t offset;
  size_t bytes;
  uint64_t signal_step;
};

struct Put {
  int context;
  int receiver;
  const std::byte* source;
  Frame data;
  Frame signal;
  uint64_t number = 0;
  std::atomic<bool> has_left{false};
};

// One thread's way to GPU memory.
class Bounce {
 public:
  explicit Bounce(int device) {
    require(cudaSetDevice(device) == cudaSuccess && cudaMallocHost(&memory_, kPieceBytes) == cudaSuccess &&
                cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking) == cudaSuccess,
            "starting");
  }

  [[nodiscard]] void* memory() const { return memory_; }
  void load(const std::byte* from, size_t bytes) const { copy(memory_, from, bytes); }
  void store(std::byte* to, size_t bytes) const { copy(to, memory_, bytes); }

 private:
  void copy(void* to, const void* from, size_t bytes) const {
    require(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_) == cudaSuccess &&
                cudaStreamSynchronize(stream_) == cudaSuccess,
            "copying");
  }

  void* memory_ = nullptr;
  cudaStream_t stream_ = nullptr;
};

int current_device() {
  int device = 0;
  cudaGetDevice(&device);
  return device;
}

class Network {
 public:
  Network(void** addresses, int ranks, int rank, int listener) : random_(rank + 1) {
    if (const char* folder = std::getenv("NETWORK_LOG"))
      log_.open(std::string(folder) + "/" + std::to_string(rank), std::ios::app);
    if (const char* puts = std::getenv("FAULT_AFTER_PUTS"); puts != nullptr && is_faulty_rank())
      first_lost_ = std::strtoull(puts, nullptr, 10);
    for (int peer = 0; peer < ranks; ++peer) {
      outgoing_.push_back(socket(AF_UNIX, SOCK_STREAM, 0));
      require(connect(outgoing_.back(), static_cast<sockaddr*>(addresses[peer]), sizeof(sockaddr_un)) == 0,
              "connecting");
    }
    for (int peer = 0; peer < ranks; ++peer)
      incoming_.push_back({accept(listener, nullptr, nullptr), POLLIN, 0});
    sender_ = std::thread(&Network::send_when_due, this);
    receiver_ = std::thread(&Network::receive, this);
  }

  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;

  ~Network() {
    closing_ = true;
    sender_.join();
    receiver_.join();
    for (const int each : outgoing_) close(each);
    for (const pollfd& each : incoming_) close(each.fd);
  }

  Region* add_region(void* data, size_t bytes) {
    const std::lock_guard lock(mutex_);
    const size_t number = regions_.size();
    return &(regions_[number] = {static_cast<std::byte*>(data), bytes, number});
  }

  // Most puts are a little late, and one in sixteen is late enough for a whole phase to pass it.
  void post(Put* put, bool strong) {
    const std::lock_guard lock(mutex_);
    const uint64_t latest_us = random_() % 16 == 0 ? 3000 : 100;
    Clock::time_point due = Clock::now() + std::chrono::microseconds(random_() % latest_us);
    Clock::time_point& last_due = last_due_[{put->context, put->receiver}];
    last_due = std::max(last_due, due);
    if (strong) due = last_due;
    put->number = posted_++;
    waiting_.emplace(due, put);  // after those that are due at the same time
    posted_one_.notify_one();
  }

 private:
  void send_when_due() {
    cudaSetDevice(device_);
    std::unique_lock lock(mutex_);
    while (!closing_) {
      const auto next = waiting_.begin();
      if (next == waiting_.end() || next->first > Clock::now()) {
        posted_one_.wait_until(
            lock, next == waiting_.end() ? Clock::now() + std::chrono::milliseconds(20) : next->first);
        continue;
      }
      Put* put = waiting_.extract(next).mapped();
      lock.unlock();
      if (put->number < first_lost_) send_put(*put);
      put->has_left = true;
      lock.lock();
    }
  }

  void send_put(const Put& put) {
    const auto send_all = [&](const void* data, size_t bytes) {
      require(send(outgoing_[put.receiver], data, bytes, MSG_NOSIGNAL) == static_cast<ssize_t>(bytes),
              "sending");
    };
    log_ << put.number << ' ' << put.receiver << ' ' << put.signal.offset << ' ' << put.data.bytes
         << std::endl;
    for (size_t end = put.data.bytes; end > 0;) {
      const size_t bytes = std::min(end, kPieceBytes);
      end -= bytes;
      const Frame frame{put.data.region, put.data.offset + end, bytes, 0};
      out_.load(put.source + end, bytes);
      send_all(&frame, sizeof frame);
      send_all(out_.memory(), bytes);
    }
    if (put.signal.signal_step != 0) send_all(&put.signal, sizeof put.signal);
  }

  void receive() {
    cudaSetDevice(device_);
    while (!closing_) {
      poll(incoming_.data(), incoming_.size(), 20);
      for (pollfd& peer : incoming_) {
        Frame frame{};
        if (peer.revents == 0) continue;
        if (recv(peer.fd, &frame, sizeof frame, MSG_WAITALL) == sizeof frame) {
          land(frame, peer.fd);
        } else {
          close(std::exchange(peer.fd, -1));
        }
      }
    }
  }

  void land(const Frame& frame, int from) {
    std::unique_lock lock(mutex_);
    const auto found = regions_.find(frame.region);
    require(found != regions_.end() && frame.offset + frame.bytes <= found->second.bytes,
            "finding a put's place");
    std::byte* place = found->second.base + frame.offset;
    lock.unlock();
    if (frame.signal_step == 0) {
      require(recv(from, in_.memory(), frame.bytes, MSG_WAITALL) == static_cast<ssize_t>(frame.bytes),
              "receiving");
    } else {
      in_.load(place, frame.bytes);
      *static_cast<uint64_t*>(in_.memory()) += frame.signal_step;
    }
    in_.store(place, frame.bytes);
  }

  int device_ = current_device();
  Bounce out_{device_};
  Bounce in_{device_};
  std::ofstream log_;
  uint64_t first_lost_ = UINT64_MAX;
  std::vector<int> outgoing_;
  std::vector<pollfd> incoming_;
  std::atomic<bool> closing_{false};
  std::condition_variable posted_one_;

  std::mutex mutex_;  // for the next five
  std::map<size_t, Region> regions_;
  std::multimap<Clock::time_point, Put*> waiting_;
  std::map<std::pair<int, int>, Clock::time_point> last_due_;  // by context and receiver
  std::mt19937_64 random_;
  uint64_t posted_ = 0;

  std::thread sender_;
  std::thread receiver_;
};

int put_and_signal(void* network, int context, uint64_t from_offset, void* from, size_t bytes,
                   uint64_t to_offset, void* to, uint32_t rank, uint64_t signal_offset, void* signal,
                   uint64_t value, uint32_t operation, bool strong, void** request) {
  auto* put = new Put{context, static_cast<int>(rank), nullptr, {}, {}};
  if (bytes > 0) {
    const Region& source = *static_cast<Region*>(from);
    require(from_offset + bytes <= source.bytes, "finding a put's source");
    put->source = source.base + from_offset;
    put->data = {static_cast<Region*>(to)->number, to_offset, bytes, 0};
  }
  if (signal != nullptr)
    put->signal = {static_cast<Region*>(signal)->number, signal_offset, sizeof value,
                   operation == kSignalIncrement ? 1 : value};
  *request = put;
  static_cast<Network*>(network)->post(put, strong);
  return 0;
}

// The name is an abstract one, so it leaves no file behind.
int start_listening(void* /*state*/, int /*device*/, void* address, void** listener) {
  const int own = socket(AF_UNIX, SOCK_STREAM, 0);
  auto* name = new (address) sockaddr_un{.sun_family = AF_UNIX};
  std::snprintf(name->sun_path + 1, sizeof name->sun_path - 1, "ringside-test-network-%d-%d", getpid(), own);
  require(bind(own, static_cast<sockaddr*>(address), sizeof *name) == 0 && listen(own, SOMAXCONN) == 0,
          "listening");
  *listener = new int(own);
  return 0;
}

template <class T>
int give(T* result, std::type_identity_t<T> value) {
  *result = value;
  return 0;
}

}  // namespace

extern "C" {
// NOLINTNEXTLINE(readability-identifier-naming): NCCL looks for this name
__attribute__((visibility("default"))) RmaPlugin ncclRmaPlugin_v14{
    .name = "unruly",
    .start = [](void** state, uint64_t, void*) { return give(state, &ncclRmaPlugin_v14); },
    .count_devices = [](int* count) { return give(count, 1); },
    .describe_device = [](int, RmaDevice* description) { return give(description, {.name = "unruly0"}); },
    .listen = start_listening,
    .connect =
        [](void*, void** addresses, int ranks, int rank, void* listener, void** group) {
          return give(group, new Network(addresses, ranks, rank, *static_cast<int*>(listener)));
        },
    .open_contexts = [](void* group, void*, void** contexts) { return give(contexts, group); },
    .register_memory =
        [](void* group, void* data, size_t bytes, int, uint64_t, void** region) {
          return give(region, static_cast<Network*>(group)->add_region(data, bytes));
        },
    .deregister_memory = [](void*, void*) { return 0; },
    .close_contexts = [](void*) { return 0; },
    .close_group =
        [](void* group) {
          delete static_cast<Network*>(group);
          return 0;
        },
    .close_listener =
        [](void* listener) {
          const std::unique_ptr<int> own(static_cast<int*>(listener));
          return close(*own);
        },
    .put =
        [](void* network, int context, uint64_t from_offset, void* from, size_t bytes, uint64_t to_offset,
           void* to, uint32_t rank, void** request) {
          return put_and_signal(network, context, from_offset, from, bytes, to_offset, to, rank, 0, nullptr,
                                0, 0, false, request);
        },
    .put_and_signal = put_and_signal,
    .flush = [](void*, int, void*, uint32_t, void** request) { return give(request, nullptr); },
    .test =
        [](void*, void* request, int* done) {
          *done = static_cast<Put*>(request)->has_left ? 1 : 0;
          if (*done != 0) delete static_cast<Put*>(request);
          return 0;
        },
    .has_failed = [](void*, bool* failed) { return give(failed, false); },
    .finish = [](void*) { return 0; }};
}
