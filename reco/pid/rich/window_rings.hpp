#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "reco/data/hits.hpp"
#include "reco/pid/rich/search.hpp"

namespace fles::rich {

/// Finds the rings of one window after another, on one thread.
class WindowRings {
 public:
  WindowRings(const DownstreamLayer& layer, const RingSettings& settings, const CpuCode& code);

  /// Appends the rings whose times lie in `own`, in order of time. `rows` are the RICH's hits in and around that range,
  /// counted from `first_row` and in order of whole nanoseconds. Only those up to the first pause on each side count,
  /// so two windows agree on the rings near their border. False if a budget was met.
  [[nodiscard]] bool find(const Hits& hits, std::size_t first_row, std::span<const int> rows, std::int64_t window,
                          TimeRange own, Rings& out);
  /// The same rings with their errors.
  [[nodiscard]] std::span<const FoundRing> rings() const { return rings_; }

 private:
  RingSearch search_;
  std::vector<CameraHit> hits_;
  std::vector<FoundRing> rings_;
};

}  // namespace fles::rich
