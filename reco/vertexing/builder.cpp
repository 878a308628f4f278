#include "reco/vertexing/builder.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "reco/detector/hit_delays.hpp"
#include "reco/detector/tabulation.hpp"
#include "reco/exec/stage_queue.hpp"
#include "reco/math/functions.hpp"

namespace fles {
namespace {

BeamSpot beam_spot(const Target& target, const EventSettings& settings) {
  constexpr double kFinest = 1e-4;  // cm
  // Without a constraint the search still has to start somewhere. This is wide enough not to pull any vertex.
  constexpr double kLoose = 2;
  const double across = std::max(target.beam_sigma, kFinest);
  const double along = std::max(target.thickness / std::sqrt(12.0), kFinest);
  return {converted<float>(Vec2<double>{target.position[0], target.position[1]}),
          static_cast<float>(square(settings.beam_spot_constraint ? across : 10 * across + kLoose)),
          static_cast<float>(square(settings.target_constraint ? along : 10 * along + kLoose))};
}

}  // namespace

EventModel event_model(const Setup& setup, const WindowGrid& grid, const EventSettings& chosen) {
  EventSettings settings = chosen;
  // A thickness that is not given says nothing of where the collisions are.
  settings.target_constraint &= setup.target.thickness > 0;
  if (!setup.has_target) settings.min_primaries = kTrackIdsPerWindow;
  constexpr float kMostErrorInClocks = 2;
  // The largest time error of the stations where that is least. Tracks need no hit on a faster one behind the strips.
  const bool has_strips = std::ranges::any_of(
      setup.stations, [](const Station& one) { return one.sensor == Sensor::kStrips && !one.masked; });
  float best_clock = std::numeric_limits<float>::max();
  for (const Station& station : setup.stations) {
    if (!station.masked && (station.sensor == Sensor::kStrips || !has_strips))
      best_clock = std::min(best_clock, static_cast<float>(station.largest_dt()));
  }
  const HitDelays delays = HitDelays::of_all(setup);
  BeamSpot spot = beam_spot(setup.target, settings);
  spot.resolves_charm = std::ranges::any_of(
      setup.stations, [](const Station& one) { return one.sensor == Sensor::kPixels && !one.masked; });
  return {.settings = settings,
          .spot = spot,
          .grid = grid,
          .target_z = static_cast<float>(setup.target.position[2]),
          .most_time_error = kMostErrorInClocks * best_clock,
          .hits_before = delays.error,
          .hits_after = delays.error + delays.flight};
}

VertexModel vertex_model(const Setup& setup, const EventSettings& settings) {
  const auto& [position, beam_sigma, thickness, radiation_lengths] = setup.target;
  const auto across = static_cast<float>(square(beam_sigma));
  const double growth = exponential(settings.subevent_eta);
  return {.has_target = setup.has_target,
          .target = {converted<float>(Vec3<double>{position[0], position[1], position[2]}),
                     {{across, 0, across, 0, 0, static_cast<float>(square(thickness) / 12)}},
                     {}},
          .target_scattering = static_cast<float>(
              setup.has_target && radiation_lengths > 0 ? scattering_variance(radiation_lengths / 2) : 0),
          .subevent_slope = static_cast<float>((growth - 1 / growth) / 2)};
}

BuiltEvents EventBuilder::build(const TracksAtTarget& tracks) {
  // Tracks in a burst.
  constexpr int kMostSmall = 300, kFewestLikely = 32;
  const int rows = tracks.count;
  Counts* const counts = counts_.reset();
  const StageQueue run{executor_, &counts->stop};
  arena_.reset();
  const BurstArrays arrays{.tracks = tracks,
                           .windows = arena_.take<WindowTracks>(rows),
                           .starts = arena_.take<TrackStart>(rows),
                           .order = arena_.take<int>(rows),
                           .bursts = arena_.take<Burst>(rows),
                           .collisions = arena_.take<FittedCollision>(rows),
                           .membership = arena_.take<TrackInCollision>(rows)};
  auto* const keys = arena_.take<KeyedRow>(rows);
  auto* const spare_keys = arena_.take<KeyedRow>(rows);
  const BurstList small{arena_.take<int>(rows), &counts->small_bursts};
  const BurstList large{arena_.take<int>(rows / kMostSmall), &counts->large_bursts};
  auto* const saved = arena_.take<FittedCollision>(rows);
  auto* const floats = arena_.take<float>((rows + std::size_t{kMostLanes}) * OverlapMemory::kFloatsPerTrack);
  int* const first_event = arena_.take<int>(rows + 1);

  run(ListWindows{{nullptr, &counts->windows, rows}, arrays}, rows);
  run(FindBursts{arrays, model_.most_time_error, model_.settings.min_primaries, keys, spare_keys, kMostSmall, small,
                 large},
      &counts->windows, ItemGuess{rows / FindBursts::kGroupThreads + 1, rows});
  run(FitSmallBursts{arrays, model_.settings, model_.spot, small.rows, floats, saved}, small.count,
      ItemGuess{rows / kFewestLikely + 1, rows});
  run(FitLargeBursts{arrays, model_.settings, model_.spot, large.rows, floats, saved}, large.count, rows / kMostSmall);
  run(CountEvents{{first_event, &counts->events, rows}, arrays.windows}, &counts->windows, rows);
  const Counts found = counts_.fetch();

  const OrderEvents ordering{.arrays = arrays,
                             .model = model_,
                             .first_event = first_event,
                             .found = arena_.take<FoundCollision>(found.events),
                             .keys = keys,
                             .spare_keys = spare_keys,
                             .index_of_collision = arena_.take<int>(rows),
                             .events = arena_.take<Event>(found.events),
                             .event_of_track = arena_.take<std::int32_t>(rows),
                             .event_row_of_track = arena_.take<int>(rows),
                             .signatures = arena_.take<std::uint64_t>(found.events)};
  run(ordering, found.windows);
  return {ordering.events,     found.events,     ordering.event_of_track, ordering.event_row_of_track,
          ordering.signatures, arrays.membership};
}

}  // namespace fles
