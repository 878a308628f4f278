#pragma once

#include <cstdint>

#include "reco/data/time.hpp"
#include "reco/math/lanes.hpp"

namespace fles {

/// The moment `delay` ns after `ns`. Rounding never makes its fraction 1.
[[nodiscard]] FLES_INLINE Time time_after(std::int64_t ns, double delay) {
  auto whole = static_cast<std::int64_t>(delay);
  whole -= static_cast<double>(whole) > delay ? 1 : 0;
  return {ns + whole, smaller(static_cast<float>(delay - static_cast<double>(whole)), 0.99999994F)};
}

}  // namespace fles
