#include "reco/trigger/keep.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <stdexcept>
#include <utility>

#include "reco/selector.hpp"

namespace fles {
namespace {

bool holds(const Column<Event>& events, std::int64_t window, std::uint32_t index) {
  return std::ranges::binary_search(events, std::pair(window, index), {},
                                    [](const Event& event) { return std::pair(event.window, event.index); });
}

/// Copies a record's part of a shared list, and returns where it now starts.
template <class T>
std::uint64_t carry_over(std::span<const T> part, Column<T>& list) {
  list.insert(list.end(), part.begin(), part.end());
  return list.size() - part.size();
}

bool is_kept(const Tracks& tracks, const Events& events, std::size_t row) {
  const std::int32_t event = events.event_of_track[row];
  return event != kNoEvent && holds(events.events, tracks.tracks[row].window, event);
}

void keep_events(const Tracks& tracks, Events& events) {
  if (events.event_of_track.size() != tracks.tracks.size()) {
    throw std::invalid_argument("the events were not made of these tracks");
  }
  std::erase_if(events.events, [](const Event& event) { return !event.selected(); });
}

void keep_tracks(Tracks& tracks, Events& events) {
  Column<std::uint64_t> hit_ids;
  std::size_t kept = 0;
  for (std::size_t row = 0; row < tracks.tracks.size(); ++row) {
    if (!is_kept(tracks, events, row)) continue;
    Track& track = tracks.tracks[kept] = tracks.tracks[row];
    track.first_hit = carry_over(tracks.hits_of(track), hit_ids);
    if (!tracks.seeds.empty()) tracks.seeds[kept] = tracks.seeds[row];
    if (!events.at_vertex.empty()) events.at_vertex[kept] = events.at_vertex[row];
    events.event_of_track[kept++] = events.event_of_track[row];
  }
  tracks.tracks.resize(kept);
  tracks.hit_ids = std::move(hit_ids);
  if (!tracks.seeds.empty()) tracks.seeds.resize(kept);
  events.event_of_track.resize(kept);
  if (!events.at_vertex.empty()) events.at_vertex.resize(kept);
}

void keep_decays(Events& events) {
  std::erase_if(events.decays, [&](const Decay& decay) { return !holds(events.events, decay.window, decay.event); });
  Column<std::uint32_t> decay_tracks;
  Column<DecayDaughter> daughters;
  for (Decay& decay : events.decays) {
    decay.first_track = carry_over(events.tracks_of(decay), decay_tracks);
    decay.first_daughter = carry_over(events.daughters_of(decay), daughters);
  }
  events.daughters = std::move(daughters);
  events.decay_tracks = std::move(decay_tracks);
}

bool has_shape(const SelectionCounts& counts) { return !counts.lines.empty() || !counts.cut_flows.empty(); }

bool have_same_shape(const SelectionCounts& a, const SelectionCounts& b) {
  return a.lines.size() == b.lines.size() &&
         std::ranges::equal(a.cut_flows, b.cut_flows, {}, std::ranges::size, std::ranges::size);
}

}  // namespace

void keep_identities(const Tracks& tracks, const Events& events, Identities& all) {
  Identities kept{.identities = {}, .hit_ids = {}, .rings = {}, .flagged_windows = std::move(all.flagged_windows)};
  std::set<std::pair<std::int64_t, std::int64_t>> matched;
  for (std::size_t row = 0; row < tracks.tracks.size(); ++row) {
    if (!is_kept(tracks, events, row)) continue;
    const Identity& identity = all.identities[row];
    kept.identities.emplace_back(identity).first_hit = carry_over(all.hits_of(identity), kept.hit_ids);
    if (identity.ring != kNoRing) matched.emplace(tracks.tracks[row].window, identity.ring);
  }
  for (const Ring& ring : all.rings.rings) {
    const auto in_window = std::ranges::equal_range(events.events, ring.window, {}, &Event::window);
    const auto is_its_time = [&](const Event& event) { return event.hit_times.contains(ring.time_ns); };
    if (matched.contains({ring.window, ring.index}) || std::any_of(in_window.begin(), in_window.end(), is_its_time)) {
      kept.rings.rings.emplace_back(ring).first_hit = carry_over(all.rings.hits_of(ring), kept.rings.hit_ids);
    }
  }
  all = std::move(kept);
}

void keep_selected(Tracks& tracks, Events& events) {
  keep_events(tracks, events);
  keep_tracks(tracks, events);
  keep_decays(events);
}

void keep_selected(Tracks& tracks, Identities& identities, Events& events) {
  if (identities.identities.size() != tracks.tracks.size()) {
    throw std::invalid_argument("the identities were not made of these tracks");
  }
  keep_events(tracks, events);
  keep_identities(tracks, events, identities);
  keep_selected(tracks, events);
}

SelectionCounts& SelectionCounts::operator+=(const SelectionCounts& other) {
  if (!has_shape(*this)) {
    lines = other.lines;
    cut_flows = other.cut_flows;
  } else if (has_shape(other)) {
    if (!have_same_shape(*this, other)) throw std::invalid_argument("counts of different menus cannot be added");
    for (std::size_t line = 0; line < lines.size(); ++line) {
      lines[line].seen += other.lines[line].seen;
      lines[line].accepted += other.lines[line].accepted;
    }
    for (std::size_t channel = 0; channel < cut_flows.size(); ++channel) {
      std::ranges::transform(cut_flows[channel], other.cut_flows[channel], cut_flows[channel].begin(), std::plus());
    }
  }
  tracks += other.tracks;
  events += other.events;
  events_selected += other.events_selected;
  events_flagged += other.events_flagged;
  return *this;
}

}  // namespace fles
