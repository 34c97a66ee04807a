// Datagrams between the watchdogs of one job, which work while MPI is stuck. Any may be lost.
//
// Until MPI has started they reach only the ranks on this host, through local sockets that are named after
// the launcher's job and take only this user's notes. After `connect` they go by UDP, over IPv4 or IPv6, with
// a random token. A job on one host listens only on the loopback interface.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "bench/runtime/watchdog/whereabouts.hpp"
#include "bench/system/launcher.hpp"

namespace ringside {

// An IPv6 address, or an IPv4 one in the form ::ffff:a.b.c.d.
using IpAddress = std::array<uint8_t, 16>;

IpAddress ip_address(in_addr address);
bool is_v4(const IpAddress& address);

// A rank's place on the network. Plain bytes, so that ranks can exchange it.
struct NetworkPlace {
  struct Interface {
    IpAddress address{};  // all zeros where the entry is not in use
    IpAddress mask{};

    bool operator==(const Interface&) const = default;
  };

  int host = 0;      // its host's lowest rank
  size_t stack = 0;  // a digest of the running kernel and its network namespace; 0 where unknown
  std::array<Interface, 8> interfaces{};  // those of IPv4 first
  in_port_t port4 = 0;                    // 0 where it has no such socket
  in_port_t port6 = 0;
  std::array<char, 65> host_name{};
};

NetworkPlace own_network_place(int host);

// The address by which `rank` reaches each rank, where there is one.
std::vector<std::optional<IpAddress>> choose_routes(std::span<const NetworkPlace> places, int rank);

class World;

struct Note {
  enum class Kind : uint8_t {
    Ping,    // `value`: whether a signal is ending the job
    Pong,    // `value`: whether MPI has ended on that rank
    Alarm,   // `value`: the signal that it got, or else 0 and `where`
    Ask,     // for its whereabouts; the job is ending
    Answer,  // `where`
    Exit,    // `value`: the exit code
    Release  // MPI has ended on every rank
  };
  using Token = std::array<uint32_t, 4>;

  Kind kind = Kind::Ping;
  int value = 0;
  Whereabouts where;
  int from = 0;
  Token token{};
};

class SideChannel {
 public:
  using Clock = std::chrono::steady_clock;

  explicit SideChannel(Launcher launcher);
  SideChannel(const SideChannel&) = delete;
  SideChannel& operator=(const SideChannel&) = delete;
  ~SideChannel();

  // Collective, on the main thread.
  void connect(World& world);
  [[nodiscard]] bool connected() const { return connected_; }

  [[nodiscard]] int rank() const { return connected_ ? rank_ : launcher_.rank; }
  [[nodiscard]] int ranks() const { return connected_ ? static_cast<int>(places_.size()) : launcher_.ranks; }
  [[nodiscard]] std::string host_of(int rank) const;  // this one, before `connect`
  [[nodiscard]] bool share_host(int a, int b) const { return places_[a].host == places_[b].host; }

  // Never blocks. False where it is plain that nobody listens.
  bool send(int to, Note note) const;

  // These two are for one thread. `receive` gives nothing at `until`, or at `wake_watchdog`.
  std::optional<Note> receive(Clock::time_point until);
  void reply(Note note) const;

 private:
  bool transmit(int socket, Note note, const void* address, socklen_t length) const;
  std::optional<Note> read_from(int socket);

  Launcher launcher_;
  int local_ = -1;

  // Set before `connected_`, and then only read.
  int udp4_ = -1;
  int udp6_ = -1;
  int rank_ = 0;
  Note::Token token_{};
  std::vector<NetworkPlace> places_;
  std::vector<std::optional<IpAddress>> routes_;
  std::atomic<bool> connected_ = false;

  int last_socket_ = -1;
  sockaddr_storage last_sender_{};
  socklen_t last_sender_length_ = 0;
};

}  // namespace ringside
