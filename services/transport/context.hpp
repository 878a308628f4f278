#pragma once

#include <zmq.hpp>

namespace fles::farm {

/// The one ZeroMQ context of the process.
[[nodiscard]] zmq::context_t& context();

}  // namespace fles::farm
