#pragma once

#include <cstdint>

#include "reco/detector/setup.hpp"
#include "reco/menu.hpp"

// Checksums of values. How the files are spelt or named does not count.
namespace fles::proto {

/// Its field is included.
[[nodiscard]] std::uint64_t checksum_of(const Setup& setup);

/// Its `keep` is left out.
[[nodiscard]] std::uint64_t checksum_of(const Menu& menu);

}  // namespace fles::proto
