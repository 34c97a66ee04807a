#include "bench/runtime/watchdog/side_channel.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <random>

#include "bench/runtime/watchdog/emergency.hpp"
#include "bench/runtime/world.hpp"
#include "bench/system/host.hpp"

namespace ringside {
namespace {

constexpr int kDatagrams = SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC;

// In Linux's abstract namespace, so it goes when its process does.
sockaddr_un local_name(const std::string& job, int rank) {
  sockaddr_un name{.sun_family = AF_UNIX};
  fmt::format_to_n(name.sun_path + 1, sizeof name.sun_path - 1, "ringside/{}/{}/{}", getuid(), rank, job);
  return name;
}

// -1 where that fails. The job then runs without the channel.
template <class Address>
int bound_socket(int family, const Address& address) {
  const int made = socket(family, kDatagrams, 0);
  if (bind(made, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) return made;
  close(made);
  return -1;
}

// All zeros where there is no such socket.
template <class Address>
Address address_of(int socket) {
  Address address{};
  socklen_t length = sizeof address;
  getsockname(socket, reinterpret_cast<sockaddr*>(&address), &length);
  return address;
}

bool is_from_this_user(msghdr& message) {
  const cmsghdr* header = CMSG_FIRSTHDR(&message);
  if (header == nullptr || header->cmsg_type != SCM_CREDENTIALS) return false;
  ucred sender{};
  std::memcpy(&sender, CMSG_DATA(header), sizeof sender);
  return sender.uid == getuid();
}

}  // namespace

SideChannel::SideChannel(Launcher launcher) : launcher_(std::move(launcher)) {
  if (launcher_.job.empty()) return;
  local_ = bound_socket(AF_UNIX, local_name(launcher_.job, launcher_.rank));
  const int on = 1;
  setsockopt(local_, SOL_SOCKET, SO_PASSCRED, &on, sizeof on);
}

SideChannel::~SideChannel() {
  for (const int descriptor : {local_, udp4_, udp6_}) close(descriptor);
}

void SideChannel::connect(World& world) {
  const bool one_host = !world.any(world.host_leader() != 0);
  const in_addr listens_on{htonl(one_host ? INADDR_LOOPBACK : INADDR_ANY)};
  udp4_ = bound_socket(AF_INET, sockaddr_in{.sin_family = AF_INET, .sin_addr = listens_on});
  if (!one_host) udp6_ = bound_socket(AF_INET6, sockaddr_in6{.sin6_family = AF_INET6});
  NetworkPlace place = own_network_place(world.host_leader());
  place.port4 = address_of<sockaddr_in>(udp4_).sin_port;
  place.port6 = address_of<sockaddr_in6>(udp6_).sin6_port;
  places_ = world.all_gather(place);
  std::random_device source;
  token_ = world.broadcast(Note::Token{source(), source(), source(), source()});
  rank_ = world.rank();
  routes_ = choose_routes(places_, rank_);
  connected_ = true;
  emergency::wake_watchdog();
  world.agree();
}

std::string SideChannel::host_of(int rank) const {
  return connected_ ? places_[rank].host_name.data() : own_host_name();
}

bool SideChannel::transmit(int socket, Note note, const void* address, socklen_t length) const {
  note.from = rank();
  if (socket != local_) note.token = token_;
  const auto* to = static_cast<const sockaddr*>(address);
  return sendto(socket, &note, sizeof note, MSG_NOSIGNAL, to, length) >= 0 || errno == EAGAIN;
}

bool SideChannel::send(int to, Note note) const {
  if (!connected_) {
    const sockaddr_un name = local_name(launcher_.job, to);
    return transmit(local_, note, &name, sizeof name);
  }
  const std::optional<IpAddress>& route = routes_[to];
  if (!route) return false;
  if (is_v4(*route)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_port = places_[to].port4};
    std::memcpy(&address.sin_addr, route->data() + 12, sizeof address.sin_addr);
    return address.sin_port != 0 && transmit(udp4_, note, &address, sizeof address);
  }
  sockaddr_in6 address{.sin6_family = AF_INET6, .sin6_port = places_[to].port6};
  std::memcpy(&address.sin6_addr, route->data(), sizeof address.sin6_addr);
  return address.sin6_port != 0 && transmit(udp6_, note, &address, sizeof address);
}

void SideChannel::reply(Note note) const { transmit(last_socket_, note, &last_sender_, last_sender_length_); }

std::optional<Note> SideChannel::read_from(int socket) {
  Note note;
  iovec content{&note, sizeof note};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> credentials{};
  msghdr message{.msg_name = &last_sender_,
                 .msg_namelen = sizeof last_sender_,
                 .msg_iov = &content,
                 .msg_iovlen = 1,
                 .msg_control = credentials.data(),
                 .msg_controllen = credentials.size()};
  if (recvmsg(socket, &message, MSG_TRUNC) != sizeof note) return {};
  const bool ours = socket == local_ ? is_from_this_user(message) : note.token == token_;
  if (!ours || note.from < 0 || note.from >= ranks()) return {};
  last_socket_ = socket;
  last_sender_length_ = message.msg_namelen;
  note.where.library.back() = note.where.phase.back() = note.where.failure.back() = 0;
  return note;
}

std::optional<Note> SideChannel::receive(Clock::time_point until) {
  constexpr int64_t kLongestPollMs = 1'000'000'000;
  std::array<pollfd, 4> waits{{{local_, POLLIN},
                               {connected_ ? udp4_ : -1, POLLIN},
                               {connected_ ? udp6_ : -1, POLLIN},
                               {emergency::wake_descriptor(), POLLIN}}};
  const int64_t left_ms = std::chrono::ceil<std::chrono::milliseconds>(until - Clock::now()).count();
  poll(waits.data(), waits.size(), static_cast<int>(std::clamp<int64_t>(left_ms, 0, kLongestPollMs)));
  for (const pollfd& wait : std::span(waits).first(3)) {
    if (wait.revents != 0) return read_from(wait.fd);
  }
  if (eventfd_t count = 0; waits.back().revents != 0) eventfd_read(waits.back().fd, &count);
  return {};
}

}  // namespace ringside
