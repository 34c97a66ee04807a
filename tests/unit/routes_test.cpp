#include "bench/runtime/watchdog/side_channel.hpp"

#include <arpa/inet.h>
#include <gtest/gtest.h>

#include <bit>
#include <string>

namespace ringside {
namespace {

using Routes = std::vector<std::optional<IpAddress>>;

IpAddress ip(const std::string& text) {
  if (in_addr v4{}; inet_pton(AF_INET, text.c_str(), &v4) == 1) return ip_address(v4);
  in6_addr v6{};
  EXPECT_EQ(inet_pton(AF_INET6, text.c_str(), &v6), 1);
  return std::bit_cast<IpAddress>(v6);
}

NetworkPlace place(int host, const std::vector<std::string>& addresses, size_t stack = 0) {
  NetworkPlace made{host, stack};
  for (size_t i = 0; i < addresses.size(); ++i) {
    const IpAddress address = ip(addresses[i]);
    made.interfaces[i] = {address, ip(is_v4(address) ? "255.255.255.0" : "ffff:ffff:ffff:ffff::")};
  }
  return made;
}

TEST(Routes, ANearAddressComesFirstAndOneThatHostsShareIsNeverUsed) {
  const NetworkPlace first = place(0, {"192.0.2.1", "198.51.100.1"});
  const std::vector places{first, first, place(2, {"192.0.2.1", "203.0.113.2", "198.51.100.2"}),
                           place(3, {"192.0.2.1", "203.0.113.3"}), place(4, {"192.0.2.1"})};
  EXPECT_EQ(choose_routes(places, 0),
            (Routes{ip("127.0.0.1"), ip("127.0.0.1"), ip("198.51.100.2"), ip("203.0.113.3"), std::nullopt}));
}

TEST(Routes, HostsThatMeetOnlyOverIpv6AreReachedOverIt) {
  const std::vector places{place(0, {"192.0.2.1", "2001:db8::1"}), place(1, {"203.0.113.2", "2001:db8::2"})};
  EXPECT_EQ(choose_routes(places, 0)[1], ip("2001:db8::2"));
}

TEST(Routes, ContainersOnOneNetworkUseLoopbackAndClonedMachinesDoNot) {
  const std::vector places{place(0, {"192.0.2.1"}, 7), place(1, {"192.0.2.1"}, 7),
                           place(2, {"192.0.2.2"}, 7)};
  EXPECT_EQ(choose_routes(places, 0), (Routes{ip("127.0.0.1"), ip("127.0.0.1"), ip("192.0.2.2")}));
}

}  // namespace
}  // namespace ringside
