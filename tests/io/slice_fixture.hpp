#pragma once

#include <cstdint>

#include "io/results/legend.hpp"
#include "reco/data/slice_output.hpp"

// The contents of the stored results tests/io/result-v1 and tests/services/farm/store-v1.
namespace fles::io::test {

inline constexpr WindowGrid kWindows{1000, 100};
inline constexpr std::int64_t kLateWindow = 1717986918400003;

inline Legend small_legend() {
  return {.menu_text = "# The menu's text.\n",
          .lines = {{"minimum-bias", 1000}, {"unused", 0}, {"strange", 1}},
          .channels = {{"k0s", {"pairs", "mass"}}, {"xi-", {"pairs", "mass", "chi2"}}}};
}

inline TrackState state_at(float z, Time time) {
  TrackState state{z, 1.5F, -0.1F, 0.05F, -1e-7F, 0.33333334F, {}, time.fraction, time.ns};
  for (int p = 0; p < kParameters; ++p) state.covariances[p * (p + 3) / 2] = static_cast<float>((p + 1) * (p + 1));
  return state;
}

/// Adds the tracks 7 and 8, which form event 2 and a decay, and track 9, which is in no event.
inline void add_collision(SliceOutput& slice, std::int64_t window, std::uint64_t triggers, bool flagged) {
  const std::int64_t ns = kWindows.core(window).begin_ns + 544;
  Tracks& tracks = slice.tracks;
  Events& events = slice.events;
  for (const std::uint32_t index : {7, 8, 9}) {
    const std::uint64_t first = tracks.hit_ids.size();
    tracks.tracks.push_back({window, first, index, 3, 1, 2.5F, 3, state_at(10, {ns, 0.42F}), state_at(30, {ns + 1, 0}),
                             3.25F, 0.5F, 0.9375F, 1, kProton | kKaon, 21.5F, 1, 7});
    tracks.hit_ids.insert(tracks.hit_ids.end(), {first, first + 1, UINT64_MAX - first});
    events.event_of_track.push_back(index == 9 ? kNoEvent : 2);
    events.at_vertex.push_back({0.25F, -0.5F, 3, 0.01F, 0.02F, {}, 0.03F, 4.5F, 0});
  }
  // clang-format off
  events.events.push_back({window, 2, flagged ? 1U : 0U, triggers, {ns - 20, ns + 30}, ns - 1, 0.75F, 1.25F,
                           0.01F, -0.02F, 0.03F, {4, 0.1F, 9, 0.2F, 0.3F, 16}, 5.5F, 6.5F, 2, 0, 1});
  const std::uint16_t channel = flagged ? 1 : 0;
  events.decays.push_back({window, events.decay_tracks.size(), 2, channel, 2, flagged ? -3312 : 310, 1, 0.5F, 0.4976F,
                           0.003F, 1, 2, 3, 4, 5, 6, 7.5F, 3.7F, 0.04F, 0.2F, 0.002F});
  // clang-format on
  events.decay_tracks.insert(events.decay_tracks.end(), {8, 7});
  events.decays.back().first_daughter = events.daughters.size();
  events.decays.back().daughter_count = 2;
  events.daughters.insert(events.daughters.end(), {{8, 211, 1, 2, 2, {}}, {7, -211, 3, 3, 4, {}}});
}

/// A collision that is not selected in window -3, a flagged one in the flagged window 0, and a triggered one at a
/// present-day time.
inline SliceOutput small_slice() {
  SliceOutput slice{.core = {kWindows.core(-3).begin_ns, kWindows.core(kLateWindow).end_ns},
                    .decays_found = 4,
                    .tracking_seconds = 0.25,
                    .selection_seconds = 0.125};
  slice.tracks = {.tracks = {}, .hit_ids = {}, .flagged = {{0}}, .windows = 3, .hits = 12, .hits_masked = 1};
  add_collision(slice, -3, 0, false);
  add_collision(slice, 0, 0, true);
  add_collision(slice, kLateWindow, 0b101, false);
  slice.events.counts = {10, 5, 2, 1, {{5, 1}, {3, 0}, {1, 1}}, {{40, 3}, {30, 20, 1}}};
  slice.flagged_hits.push_back({5, 1, 1.5F, -2, 20, {-100, 0.25F}, 0.002F, 0.02F, -2e-5F, 3.5F, 11, kNoCluster});
  for (const std::uint64_t id : {8, 9}) {
    slice.selected_hits.push_back({id, 2, 3, 4, 30, {545, 0.5F}, 0.002F, 0.02F, 0, 3.5F, 12, 13});
  }
  return slice;
}

}  // namespace fles::io::test
