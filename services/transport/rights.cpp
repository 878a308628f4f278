#include "services/transport/rights.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <sstream>

namespace fles::farm {
namespace {

/// As the kernel's table writes it. Empty if the socket has none.
std::string address_in_table(int descriptor, int (*get)(int, sockaddr*, socklen_t*)) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  if (get(descriptor, reinterpret_cast<sockaddr*>(&address), &size) != 0 || address.sin_family != AF_INET) return {};
  return fmt::format("{:08X}:{:04X}", address.sin_addr.s_addr, ntohs(address.sin_port));
}

std::map<std::pair<std::string, std::string>, uid_t> owners_of_connections() {
  constexpr std::string_view kEstablished = "01";  // One that is closing is listed as root's.
  std::ifstream table("/proc/net/tcp");
  if (!table) throw std::runtime_error("/proc/net/tcp, which tells the users of a farm without a key, cannot be read");
  std::map<std::pair<std::string, std::string>, uid_t> owners;
  for (std::string line; std::getline(table, line);) {
    std::istringstream fields(line);
    std::pair<std::string, std::string> ends;
    std::string state;
    std::string other;
    uid_t user = 0;
    fields >> other >> ends.first >> ends.second >> state >> other >> other >> other >> user;
    if (fields && state == kEstablished) owners[ends] = user;
  }
  return owners;
}

std::string name_of_user(uid_t user) {
  std::array<char, 4096> texts{};
  passwd entry{};
  passwd* found = nullptr;
  ::getpwuid_r(user, &entry, texts.data(), texts.size(), &found);
  return "the user " + (found == nullptr ? std::to_string(user) : std::string(entry.pw_name));
}

}  // namespace

std::optional<Rights> RightsCheck::of(const Sender& sender) {
  if (link_.protection == Link::Protection::kPlain) return Rights{"somebody at " + sender.address, ""};
  if (link_.protection == Link::Protection::kCurve) {
    const std::string holder = fmt::format("the key {} at {}", sender.key, sender.address);
    return Rights{holder, link_.keys->watchers.contains(sender.key) ? holder + " may only watch" : ""};
  }
  const std::optional<uid_t> user = user_of(sender.descriptor);
  if (!user) return std::nullopt;
  const std::string holder = name_of_user(*user);
  if (*user == ::geteuid() || *user == 0) return Rights{holder, ""};
  return Rights{holder,
                fmt::format("{} may only watch a farm of {} that has no key", holder, name_of_user(::geteuid()))};
}

std::optional<uid_t> RightsCheck::user_of(int descriptor) {
  // One reading serves the many daemons that join at once.
  constexpr double kLongestAgeSeconds = 0.1;
  const std::pair ends{address_in_table(descriptor, ::getpeername), address_in_table(descriptor, ::getsockname)};
  if (ends.first.empty()) return std::nullopt;
  if (!owners_.contains(ends) || age_.seconds() > kLongestAgeSeconds) {
    owners_ = owners_of_connections();
    age_ = {};
  }
  const auto owner = owners_.find(ends);
  return owner == owners_.end() ? std::nullopt : std::optional(owner->second);
}

}  // namespace fles::farm
