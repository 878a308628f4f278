#pragma once

#include <span>
#include <string>

#include "reco/data/hits.hpp"
#include "reco/data/identities.hpp"

namespace fles::cli {

/// An SVG picture of the hits in the rows [begin, end), which must not be empty, and of the `shown` ones of `rings`.
/// The empty space between the two cameras is left out.
[[nodiscard]] std::string draw_rings(const Hits& hits, std::size_t begin, std::size_t end, const Rings& rings,
                                     std::span<const Ring> shown);

}  // namespace fles::cli
