#pragma once

#include <memory>
#include <string>

#include "io/flesnet/outlet.hpp"

namespace fles::io::flesnet {

/// Offers timeslices at "shm://NAME" by flesnet's protocol, with their indices as the numbers of the work items. It
/// waits for every consumer, whatever its queue policy. The buffer lacks Boost's bookkeeping, so flesnet's own
/// consumers cannot read it. Throws FileError.
[[nodiscard]] std::unique_ptr<Outlet> open_producer(const std::string& address);

}  // namespace fles::io::flesnet
