#include "reco/tracking/chain/refit.hpp"

#include <algorithm>
#include <vector>

#include "reco/exec/stage_queue.hpp"

namespace fles {
namespace {

/// The likeliest one among `species`; or kNone if the track's own is among them.
int hypothesis_for(const Track& track, std::uint16_t species, float dedx_ceiling) {
  constexpr auto kHypotheses = fit_hypotheses();
  const auto* const heavy = std::ranges::find(kHypotheses, track.mass, &FitHypothesis::mass);
  const FitHypothesis& own = heavy == kHypotheses.end() ? kHypotheses[0] : *heavy;
  if (track.momentum_measured == 0 || (own.species & species) != 0) return kNone;
  if (track.dedx > 0) {
    const FitHints<float> hints{track.dedx, static_cast<float>(track.hit_count), kNone, 1};
    const float mass = identify(hints, (track.first.qp + track.last.qp) / 2, kPionMass, dedx_ceiling, species).mass;
    species &= std::ranges::find(kHypotheses, mass, &FitHypothesis::mass)->species;
  }
  const auto is_allowed = [&](const FitHypothesis& one) { return (one.species & species) != 0; };
  const auto* const first = std::ranges::find_if(kHypotheses, is_allowed);
  return first == kHypotheses.end() ? kNone : static_cast<int>(first - kHypotheses.begin());
}

}  // namespace

Refitter::Refitter(const Plan& plan, Executor& executor)
    : plan_(plan), executor_(executor), arena_(executor), requests_(executor), species_(executor), bounds_(executor) {}

void Refitter::run(const DetectorView& detector, const HitColumns& columns, const ResidentTracks& tracks,
                   std::span<const Track> known, std::span<const std::uint16_t> species, Track* out) {
  std::vector<RefitRequest> wanted;
  for (int track = 0; track < std::ssize(known); ++track) {
    if (const int hypothesis = hypothesis_for(known[track], species[track], detector.dedx_ceiling); hypothesis != kNone)
      wanted.push_back({track, hypothesis});
  }
  const auto count = static_cast<int>(wanted.size());
  *bounds_.reserve_host(1) = {count, 0};
  Bounds* const bounds = bounds_.upload(1);
  const StageQueue run{executor_, &bounds->stop};
  std::ranges::copy(species, species_.reserve_host(species.size()));
  run(StoreSpecies{species_.upload(species.size()), out}, static_cast<int>(species.size()));
  if (count == 0) return;

  arena_.reset();
  const int stride = kSlotsPerStation * detector.station_count;
  const std::size_t slots = static_cast<std::size_t>(count) * stride;
  const LoadRefits load{requests_.upload(wanted),
                        tracks,
                        columns,
                        detector.alignment,
                        HitConverter(plan_.grid),
                        arena_.take<Measurement<float>>(slots),
                        arena_.take<LoadedWindow>(count),
                        {{}, arena_.take<Candidate>(count), {arena_.take<int>(slots), stride}},
                        arena_.take<int>(count),
                        arena_.take<FitHints<float>>(count)};
  executor_.fill(load.hits + kNone, 0, sizeof(Measurement<float>));
  auto* const refitted = arena_.take<Track>(count);
  run(load, count);
  run(FitOwnTracks{detector, plan_.settings.fit, load.hits, load.windows, load.candidates, load.own,
                   arena_.take<int>(count + 1, 0), load.hints, refitted},
      &bounds->requests, count);
  run(StoreRefits{load.requests, refitted, out}, count);
}

}  // namespace fles
