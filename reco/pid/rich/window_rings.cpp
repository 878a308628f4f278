#include "reco/pid/rich/window_rings.hpp"

#include <algorithm>

namespace fles::rich {

WindowRings::WindowRings(const DownstreamLayer& layer, const RingSettings& settings, const CpuCode& code)
    : search_(layer, settings, code) {}

bool WindowRings::find(const Hits& hits, std::size_t first_row, std::span<const int> rows, std::int64_t window,
                       TimeRange own, Rings& out) {
  const auto ns_of = [&](int row) { return hits.time_ns[first_row + row]; };
  const std::int64_t pause = search_.pause_ns();
  auto begin = std::ranges::lower_bound(rows, own.begin_ns, {}, ns_of);
  auto end = std::ranges::lower_bound(rows, own.end_ns, {}, ns_of);
  for (std::int64_t ns = own.begin_ns; begin != rows.begin() && ns - ns_of(begin[-1]) <= pause;) ns = ns_of(*--begin);
  for (std::int64_t ns = own.end_ns; end != rows.end() && ns_of(*end) - ns <= pause;) ns = ns_of(*end++);

  hits_.clear();
  for (const int place : std::span(begin, end)) {
    const std::size_t row = first_row + place;
    hits_.push_back({hits.id[row],
                     {hits.time_ns[row], hits.time_fraction[row]},
                     hits.x[row],
                     hits.y[row],
                     (square(hits.dx[row]) + square(hits.dy[row])) / 2,
                     square(hits.dt[row])});
  }
  const auto earlier = [](const CameraHit& a, const CameraHit& b) {
    return a.time.ns != b.time.ns ? a.time.ns < b.time.ns : a.id < b.id;
  };
  if (!std::ranges::is_sorted(hits_, earlier)) std::ranges::sort(hits_, earlier);
  const bool complete = search_.run(hits_);

  rings_.clear();
  std::ranges::copy_if(search_.rings(), std::back_inserter(rings_),
                       [&](const FoundRing& ring) { return own.contains(ring.time.ns); });
  std::ranges::sort(rings_, [](const FoundRing& a, const FoundRing& b) {
    return a.time != b.time ? a.time < b.time : a.first_hit < b.first_hit;
  });
  for (std::uint32_t index = 0; index < rings_.size(); ++index) {
    const auto& [fitted, time, first_hit, hit_count] = rings_[index];
    const auto [a, b, phi] = axes_of(fitted.ellipse);
    out.rings.push_back({window, out.hit_ids.size(), index, hit_count, time.ns, time.fraction, fitted.circle.x,
                         fitted.circle.y, fitted.circle.size, a, b, phi, fitted.spread});
    const auto ids = search_.hit_ids().subspan(first_hit, hit_count);
    out.hit_ids.insert(out.hit_ids.end(), ids.begin(), ids.end());
  }
  return complete;
}

}  // namespace fles::rich
