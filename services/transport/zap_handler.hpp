#pragma once

#include <memory>
#include <string>

#include "services/transport/link.hpp"

namespace fles::farm {

/// The ZAP domain (ZeroMQ's RFC 27) for a listener that admits the allowed keys of this ring, for as long as the ring
/// exists. Without a handler ZeroMQ would admit every key, so one is running on return.
[[nodiscard]] std::string zap_domain_for(const std::shared_ptr<const Keyring>& keys);

}  // namespace fles::farm
