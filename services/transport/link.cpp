#include "services/transport/link.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netdb.h>

#include <stdexcept>

namespace fles::farm {
namespace {

bool is_loopback(const std::string& host, int flags) {
  addrinfo wanted{};
  wanted.ai_flags = flags;
  wanted.ai_family = AF_INET;
  addrinfo* first = nullptr;
  if (::getaddrinfo(host.c_str(), nullptr, &wanted, &first) != 0) return false;
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> owner(first, &::freeaddrinfo);
  for (const addrinfo* found = first; found != nullptr; found = found->ai_next) {
    const in_addr address = reinterpret_cast<const sockaddr_in*>(found->ai_addr)->sin_addr;
    if (ntohl(address.s_addr) >> IN_CLASSA_NSHIFT != IN_LOOPBACKNET) return false;
  }
  return true;
}

[[noreturn]] void refuse(const Link& link, const std::string& place) {
  throw std::invalid_argument(
      fmt::format("{} is beyond loopback, where links need a key: run fles keygen and set access.key, or set "
                  "access.{} = \"plain\" on a network that you trust",
                  place, link.name));
}

}  // namespace

void check_may_listen(const Link& link, const std::string& interface) {
  if (link.protection == Link::Protection::kLoopback && interface != "lo" && !is_loopback(interface, AI_NUMERICHOST)) {
    refuse(link, interface);
  }
  if (link.protection == Link::Protection::kCurve && link.keys->own.public_key != link.keys->farm_key) {
    throw std::invalid_argument("a daemon that listens needs the farm's own secret key as access.key");
  }
}

void check_may_connect(const Link& link, const std::string& endpoint) {
  constexpr std::string_view kScheme = "tcp://";
  if (!endpoint.starts_with(kScheme)) throw std::invalid_argument(endpoint + " is not an address like tcp://HOST:PORT");
  const std::string host = endpoint.substr(kScheme.size(), endpoint.rfind(':') - kScheme.size());
  if (link.protection == Link::Protection::kLoopback && !is_loopback(host, 0)) refuse(link, host);
}

}  // namespace fles::farm
