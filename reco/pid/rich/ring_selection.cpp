#include "reco/pid/rich/ring_selection.hpp"

namespace fles::rich {
namespace {

/// Hits so near the peak's circle are fitted, or are its background; a share of an electron's radius.
constexpr float kNear = 0.55F;
/// Rings leave stray photons, so a hit of another ring counts as this much background beside it, and on its tile.
constexpr float kStrayNear = 0.3F;
constexpr float kStrayOnTile = 0.1F;
/// An empty tile does not prove that there is no background, so it is taken to have so many more hits.
constexpr float kUnseenHitsOfPeak = 2;

}  // namespace

RingSelection::RingSelection(const Scale& scale, const RingSettings& settings, const CpuCode& code)
    : scale_(scale),
      settings_(settings),
      code_(code),
      fit_(scale, code),
      odds_(scale, code),
      near_(kMostRingTileHits + kMostLanes) {}

bool RingSelection::settle(const ColumnsView<Photon>& near, Candidate& ring) const {
  // The band narrows from the coarseness of the peak to the width of a ring. At first the time is unknown.
  const float narrow = 1 / square(settings_.hit_sigmas);
  fit_.step<kCircleParameters>(near, 0.5F * narrow, 0, ring);
  for (const float scale : {0.7F * narrow, narrow}) {
    fit_.step<kEllipseParameters>(near, scale, scale / 2, ring);
    if (!fit_.is_plausible(ring.ellipse)) return false;
  }
  return true;
}

void RingSelection::sort_out(const Frame& frame, const ColumnsView<Photon>& near, const Candidate& ring) {
  const float cut = square(settings_.hit_sigmas);
  code_.call(MeasureMisses{near, ring.ellipse, ring.time, &misses_});
  members_.clear();
  core_.clear();
  background_.clear();
  for (int i = 0; i < near.size; ++i) {
    if (!(misses_.time_chi2[i] < cut)) continue;
    const Photon<float>& hit = frame.hit_at(near_[i]).photon;
    (misses_.chi2[i] < square(kCoreSigmas) ? core_ : background_).push_back({hit.x, hit.y, 1});
    if (!(misses_.chi2[i] < cut)) continue;
    misses_.chi2[members_.size()] = misses_.chi2[i];
    misses_.density[members_.size()] = misses_.density[i];
    members_.push_back(near_[i]);
  }
}

float RingSelection::tile_density(const Frame& frame, Tile tile, int near_hits) const {
  const auto core = static_cast<int>(core_.size());
  const float others = static_cast<float>(frame.runs_of(tile).size() - core) -
                       (1 - kStrayOnTile) * static_cast<float>(frame.taken_from(tile));
  // The same share of them is taken to be in time as of the near ones.
  const float in_time = static_cast<float>(background_.size() + 1) / static_cast<float>(near_hits - core + 1);
  return (in_time * others + kUnseenHitsOfPeak) / square(kBinsPerTile * kTileCells * scale_.cell);
}

bool RingSelection::accepts(const Frame& frame, Candidate& ring) {
  const auto list_near = [&, peak = ring.ellipse](bool free) {
    return std::span(near_).first(
        code_.call(frame.near(ring.tile, peak, kNear * scale_.electron_radius, free, near_.data())));
  };
  const auto near = frame.photons(list_near(true), memory_);
  if (!settle(near, ring)) return false;
  sort_out(frame, near, ring);
  if (std::ssize(members_) < settings_.min_hits) return false;

  const float density = tile_density(frame, ring.tile, near.size);
  for (const int row : list_near(false)) {
    const Photon<float>& hit = frame.hit_at(row).photon;
    if (square(hit.t - ring.time) * hit.time_weight > square(settings_.hit_sigmas)) continue;
    background_.push_back({hit.x, hit.y, kStrayNear});
  }
  const float gain =
      odds_.gain({ring.ellipse.size, frame.photons(members_, memory_), &misses_, core_, background_, density});
  if (!(gain - ring.prior.cost(ring.ellipse) >= settings_.min_score)) return false;

  int kept = 0;
  for (int i = 0; i < std::ssize(members_); ++i) {
    if (odds_.probability(i) > 0.5F) members_[kept++] = members_[i];
  }
  members_.resize(kept);
  ring.photons = static_cast<float>(kept);
  return kept >= settings_.min_hits;
}

}  // namespace fles::rich
