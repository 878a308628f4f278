#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "services/transport/keys.hpp"

namespace fles::farm {

struct Keyring {
  KeyPair own;
  std::string farm_key;              ///< The public key that every listener must prove to have.
  std::set<std::string> allowed;     ///< The public keys that a listener lets in.
  std::set<std::string> watchers{};  ///< Those of them that may only watch.
};

inline constexpr std::uint64_t kDefaultLargestMessageMb = 4096;

/// How one kind of link is protected. Both ends must agree.
struct Link {
  enum class Protection {
    kLoopback,  ///< Plain, and refuses to leave the machine.
    kPlain,
    kCurve
  };

  std::string_view name = "control";  ///< Its key under [access].
  Protection protection = Protection::kLoopback;
  std::shared_ptr<const Keyring> keys{};  ///< For CURVE.
  /// For a socket that takes in bulk data.
  std::uint64_t largest_message_bytes = kDefaultLargestMessageMb * 1'000'000;
};

/// Throws std::invalid_argument, which names the remedy, unless the link may listen on this address or interface.
void check_may_listen(const Link& link, const std::string& interface);
/// The same for an endpoint such as "tcp://node:5550".
void check_may_connect(const Link& link, const std::string& endpoint);

}  // namespace fles::farm
