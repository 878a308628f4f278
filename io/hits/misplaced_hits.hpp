#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "reco/detector/setup.hpp"

namespace fles::io {

/// Where a row says that its hit is, in cm. The station may be none of the setup.
struct HitPlace {
  std::int64_t station;
  double z;
};

/// A message for the first row, which is not on its station. It names the cause that fits that row and the ones
/// after it: other units, stations counted from 1, a shifted origin, or a fault of that row alone.
[[nodiscard]] std::string explain_misplaced(const Setup& setup, std::span<const HitPlace> rows);

}  // namespace fles::io
