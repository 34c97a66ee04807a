#include "bench/runtime/watchdog/side_channel.hpp"

#include <fmt/core.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <map>
#include <random>

#include "bench/runtime/world.hpp"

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

bool is_from_this_user(msghdr& message) {
  const cmsghdr* header = CMSG_FIRSTHDR(&message);
  if (header == nullptr || header->cmsg_type != SCM_CREDENTIALS) return false;
  ucred sender{};
  std::memcpy(&sender, CMSG_DATA(header), sizeof sender);
  return sender.uid == getuid();
}

}  // namespace

SideChannel::SideChannel(Launcher launcher)
    : launcher_(std::move(launcher)), wake_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {
  if (launcher_.job.empty()) return;
  local_ = bound_socket(AF_UNIX, local_name(launcher_.job, launcher_.rank));
  const int on = 1;
  setsockopt(local_, SOL_SOCKET, SO_PASSCRED, &on, sizeof on);
}

SideChannel::~SideChannel() {
  for (const int descriptor : {wake_, local_, udp_}) close(descriptor);
}

SideChannel::Card SideChannel::own_card() {
  Card card;
  gethostname(card.host.data(), card.host.size() - 1);
  ifaddrs* list = nullptr;
  if (getifaddrs(&list) != 0) return card;
  const auto bits = [](const sockaddr* a) {
    return reinterpret_cast<const sockaddr_in*>(a)->sin_addr.s_addr;
  };
  size_t count = 0;
  for (const ifaddrs* each = list; each != nullptr && count < card.interfaces.size(); each = each->ifa_next) {
    if (each->ifa_addr != nullptr && each->ifa_addr->sa_family == AF_INET &&
        (each->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) == IFF_RUNNING) {
      card.interfaces[count++] = {bits(each->ifa_addr), bits(each->ifa_netmask)};
    }
  }
  freeifaddrs(list);
  return card;
}

void SideChannel::connect(World& world) {
  const bool one_host = world.max(world.host_leader()) == 0;
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(one_host ? INADDR_LOOPBACK : INADDR_ANY)}};
  udp_ = bound_socket(AF_INET, address);
  socklen_t length = sizeof address;
  getsockname(udp_, reinterpret_cast<sockaddr*>(&address), &length);
  Card card = own_card();
  card.leader = world.host_leader();
  card.port = address.sin_port;
  cards_ = world.all_gather(card);
  token_ = world.broadcast_when_met([] {
    std::random_device source;
    return Note::Token{source(), source(), source(), source()};
  });
  rank_ = world.rank();
  choose_addresses();
  connected_ = true;
  eventfd_write(wake_, 1);
  world.agree();
}

// An address that several hosts have, such as a container bridge's, leads to the wrong one. Of the rest, one
// on a network of this host's comes first.
void SideChannel::choose_addresses() {
  std::map<in_addr_t, int> hosts_with;
  for (int each = 0; each < std::ssize(cards_); ++each) {
    if (cards_[each].leader != each) continue;
    for (const Interface& interface : cards_[each].interfaces) ++hosts_with[interface.address];
  }
  const auto usable = [&](const Interface& i) { return i.address != 0 && hosts_with[i.address] == 1; };
  const auto near = [&](const Interface& theirs) {
    return usable(theirs) && std::ranges::any_of(cards_[rank_].interfaces, [&](const Interface& own) {
             return own.address != 0 && ((own.address ^ theirs.address) & own.mask) == 0;
           });
  };
  for (const Card& card : cards_) {
    auto best = std::ranges::find_if(card.interfaces, near);
    if (best == card.interfaces.end()) best = std::ranges::find_if(card.interfaces, usable);
    const in_addr_t remote = best == card.interfaces.end() ? 0 : best->address;
    addresses_.push_back(card.leader == cards_[rank_].leader ? htonl(INADDR_LOOPBACK) : remote);
  }
}

std::string SideChannel::host_of(int rank) const {
  return (connected_ ? cards_[rank] : own_card()).host.data();
}

bool SideChannel::transmit(int socket, Note note, const void* address, socklen_t length) const {
  note.from = rank();
  if (socket != local_) note.token = token_;
  return sendto(socket, &note, sizeof note, MSG_NOSIGNAL, static_cast<const sockaddr*>(address), length) >=
             0 ||
         errno == EAGAIN;
}

bool SideChannel::send(int to, Note note) const {
  if (!connected_) {
    const sockaddr_un name = local_name(launcher_.job, to);
    return transmit(local_, note, &name, sizeof name);
  }
  const sockaddr_in address{.sin_family = AF_INET, .sin_port = cards_[to].port, .sin_addr = {addresses_[to]}};
  return addresses_[to] != 0 && address.sin_port != 0 && transmit(udp_, note, &address, sizeof address);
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
  std::array<pollfd, 3> waits{{{local_, POLLIN}, {connected_ ? udp_ : -1, POLLIN}, {wake_, POLLIN}}};
  const int64_t left_ms = std::chrono::ceil<std::chrono::milliseconds>(until - Clock::now()).count();
  poll(waits.data(), waits.size(), static_cast<int>(std::clamp<int64_t>(left_ms, 0, kLongestPollMs)));
  for (const pollfd& wait : std::span(waits).first(2)) {
    if (wait.revents != 0) return read_from(wait.fd);
  }
  if (eventfd_t count = 0; waits[2].revents != 0) eventfd_read(wake_, &count);
  return {};
}

}  // namespace ringside
