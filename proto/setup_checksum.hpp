#pragma once

#include <cstdint>

#include "reco/detector/setup.hpp"

namespace fles::proto {

/// A checksum of all the setup's values, its field included. How its files are spelt or named does not count.
[[nodiscard]] std::uint64_t checksum_of(const Setup& setup);

}  // namespace fles::proto
