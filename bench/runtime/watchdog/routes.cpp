#include "bench/runtime/watchdog/side_channel.hpp"

#include <ifaddrs.h>
#include <net/if.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <filesystem>
#include <map>
#include <memory>
#include <set>

#include "bench/system/host.hpp"

namespace ringside {
namespace {

using Interface = NetworkPlace::Interface;

size_t own_stack() {
  const std::string boot = first_in("/proc/sys/kernel/random/boot_id");
  std::error_code unreadable;
  const std::string space = std::filesystem::read_symlink("/proc/self/ns/net", unreadable);
  return boot.empty() || space.empty() ? 0 : std::hash<std::string>{}(boot + space);
}

// A link-local address means nothing without the name of its link, which differs from host to host.
std::optional<Interface> interface_of(const ifaddrs& entry) {
  if (entry.ifa_addr == nullptr || (entry.ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) != IFF_RUNNING) return {};
  if (entry.ifa_addr->sa_family == AF_INET) {
    const auto bits = [](const sockaddr* a) { return reinterpret_cast<const sockaddr_in*>(a)->sin_addr; };
    return Interface{ip_address(bits(entry.ifa_addr)), ip_address(bits(entry.ifa_netmask))};
  }
  if (entry.ifa_addr->sa_family != AF_INET6) return {};
  const auto bits = [](const sockaddr* a) { return reinterpret_cast<const sockaddr_in6*>(a)->sin6_addr; };
  const in6_addr address = bits(entry.ifa_addr);
  if (IN6_IS_ADDR_LINKLOCAL(&address)) return {};
  return Interface{std::bit_cast<IpAddress>(address), std::bit_cast<IpAddress>(bits(entry.ifa_netmask))};
}

bool is_on_network_of(const IpAddress& address, const Interface& interface) {
  if (interface.address == IpAddress{} || is_v4(interface.address) != is_v4(address)) return false;
  for (size_t i = 0; i < address.size(); ++i) {
    if (((address[i] ^ interface.address[i]) & interface.mask[i]) != 0) return false;
  }
  return true;
}

// Containers with names of their own may share their machine's network. Machines that were cloned while
// running have one boot id too, but not the same addresses.
bool share_loopback(const NetworkPlace& a, const NetworkPlace& b) {
  return a.host == b.host || (a.stack != 0 && a.stack == b.stack && a.interfaces == b.interfaces);
}

}  // namespace

IpAddress ip_address(in_addr address) {
  IpAddress mapped{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  std::memcpy(&mapped[12], &address, sizeof address);
  return mapped;
}

bool is_v4(const IpAddress& address) {
  return std::equal(address.begin(), address.begin() + 12, ip_address({}).begin());
}

NetworkPlace own_network_place(int host) {
  NetworkPlace place{.host = host, .stack = own_stack()};
  own_host_name().copy(place.host_name.data(), place.host_name.size() - 1);
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return place;
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owned(first, freeifaddrs);
  std::vector<Interface> found;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (const std::optional<Interface> interface = interface_of(*entry)) found.push_back(*interface);
  }
  std::stable_partition(found.begin(), found.end(), [](auto& each) { return is_v4(each.address); });
  std::copy_n(found.begin(), std::min(found.size(), place.interfaces.size()), place.interfaces.begin());
  return place;
}

// An address that several hosts have, such as a container bridge's, leads to the wrong one. Of the rest, one
// on a network of this host's comes first.
std::vector<std::optional<IpAddress>> choose_routes(std::span<const NetworkPlace> places, int rank) {
  const NetworkPlace& own = places[rank];
  std::map<IpAddress, std::set<int>> hosts_with;
  for (const NetworkPlace& place : places) {
    for (const Interface& interface : place.interfaces) hosts_with[interface.address].insert(place.host);
  }
  const auto usable = [&](const Interface& theirs) {
    return theirs.address != IpAddress{} && hosts_with[theirs.address].size() == 1;
  };
  const auto near = [&](const Interface& theirs) {
    return usable(theirs) && std::ranges::any_of(own.interfaces, [&](const Interface& ours) {
             return is_on_network_of(theirs.address, ours);
           });
  };
  std::vector<std::optional<IpAddress>> routes;
  for (const NetworkPlace& place : places) {
    std::optional<IpAddress>& route = routes.emplace_back();
    auto best = std::ranges::find_if(place.interfaces, near);
    if (best == place.interfaces.end()) best = std::ranges::find_if(place.interfaces, usable);
    if (best != place.interfaces.end()) route = best->address;
    if (share_loopback(own, place)) route = ip_address({htonl(INADDR_LOOPBACK)});
  }
  return routes;
}

}  // namespace ringside
