#pragma once

#include <memory>
#include <string>

#include "io/flesnet/timeslice_source.hpp"

namespace fles::io::flesnet {

/// Subscribes to flesnet's publisher, which need not be there yet, at an address such as
/// "tcp://node:5556?hwm=2&idle=10". `hwm` is how many timeslices may wait here. The publisher never says that a run has
/// ended: with `idle`, a silence of that many seconds after a message does. Throws FileError for a bad address.
[[nodiscard]] std::unique_ptr<TimesliceSource> subscribe(const std::string& address);

}  // namespace fles::io::flesnet
