// The address at which each rank's watchdog can be reached.
#pragma once

#include <netinet/in.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace ringside {

// An IPv6 address, or an IPv4 one in the form ::ffff:a.b.c.d.
struct IpAddress {
  std::array<uint8_t, 16> bytes{};

  static IpAddress of(in_addr address);
  static IpAddress of(const in6_addr& address);
  [[nodiscard]] bool is_v4() const;

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the comparison with 0 that this generates
  auto operator<=>(const IpAddress&) const = default;
};

// A rank's place on the network. Plain bytes, so that ranks can exchange it.
struct NetworkPlace {
  struct Interface {
    IpAddress address;  // all zeros where the entry is not in use
    IpAddress mask;

    bool operator==(const Interface&) const = default;
  };

  int host = 0;      // its host's lowest rank
  size_t stack = 0;  // a digest of the running kernel and its network namespace; 0 where unknown
  std::array<Interface, 8> interfaces{};  // those of IPv4 first
};

NetworkPlace own_network_place(int host);

// The address by which `rank` reaches each rank, where there is one.
std::vector<std::optional<IpAddress>> choose_routes(std::span<const NetworkPlace> places, int rank);

}  // namespace ringside
