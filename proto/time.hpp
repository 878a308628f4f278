#pragma once

#include "proto/results.pb.h"
#include "reco/data/time.hpp"

namespace fles::proto {

[[nodiscard]] inline Range encode(TimeRange range) {
  Range message;
  message.set_begin_ns(range.begin_ns);
  message.set_end_ns(range.end_ns);
  return message;
}

[[nodiscard]] inline Grid encode(WindowGrid grid) {
  Grid message;
  message.set_length_ns(grid.length_ns);
  message.set_halo_ns(grid.halo_ns);
  return message;
}

[[nodiscard]] inline TimeRange decode(const Range& range) { return {range.begin_ns(), range.end_ns()}; }
[[nodiscard]] inline WindowGrid decode(const Grid& grid) { return {grid.length_ns(), grid.halo_ns()}; }

}  // namespace fles::proto
