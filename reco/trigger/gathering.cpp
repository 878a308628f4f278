#include "reco/trigger/gathering.hpp"

#include "reco/exec/stage_queue.hpp"

namespace fles {

void Gatherer::keep_selected(ResidentTracks& tracks, ResidentEvents& events) {
  const int track_count = tracks.tracks.size();
  const int hit_count = tracks.hit_ids.size();
  const int decay_count = events.decays.size();
  if (track_count == 0) return;
  Counts* const counts = tally_.reset();
  const StageQueue run{executor_, &counts->stop};
  arena_.reset();
  int* const track_rows = arena_.take<int>(track_count);
  int* const decay_rows = arena_.take<int>(decay_count);
  const CopyTracks kept_tracks{{nullptr, &counts->hits, hit_count},
                               track_rows,
                               tracks,
                               events.event_of_track.first,
                               events.at_vertex.first,
                               arena_.take<TrackAtVertex>(track_count),
                               arena_.take<Track>(track_count),
                               arena_.take<std::int32_t>(track_count),
                               arena_.take<std::uint64_t>(hit_count),
                               arena_.take<int>(hit_count)};
  const CopyDecays kept_decays{{nullptr, &counts->decay_tracks, events.decay_tracks.size()},
                               decay_rows,
                               events.decays.first,
                               events.decay_tracks.first,
                               arena_.take<Decay>(decay_count),
                               arena_.take<std::uint32_t>(events.decay_tracks.size())};
  run(
      ListSelectedRows{
          {nullptr, &counts->tracks, track_count}, events.events.first, events.event_row_of_track, track_rows},
      track_count);
  run(kept_tracks, &counts->tracks, track_count);
  run(
      ListSelectedRows{
          {nullptr, &counts->decays, decay_count}, events.events.first, events.event_row_of_decay, decay_rows},
      decay_count);
  run(kept_decays, &counts->decays, decay_count);
  auto* const daughters = arena_.take<DecayDaughter>(events.daughters.size());
  run(CopyDaughters{{nullptr, &counts->daughters, events.daughters.size()},
                    events.daughters.first,
                    nullptr,
                    kept_decays.decays,
                    daughters},
      &counts->decays, decay_count);
  const Counts kept = tally_.fetch();
  tracks = {{kept_tracks.tracks, kept.tracks}, {kept_tracks.hit_ids, kept.hits}, kept_tracks.hit_rows, {}};
  events = {events.events,
            {kept_tracks.events, kept.tracks},
            {kept_decays.decays, kept.decays},
            {kept_decays.tracks, kept.decay_tracks},
            nullptr,
            nullptr,
            {daughters, kept.daughters},
            {kept_tracks.at_vertex, kept.tracks}};
}

Hits Gatherer::hits_of(const ResidentTracks& tracks, const BatchHits& hits) {
  if (tracks.hit_ids.size() == 0) return {};
  Counts* const counts = tally_.reset();
  const StageQueue run{executor_, &counts->stop};
  const int count = hits.hits.count;
  std::uint8_t* const marks = marks_.reserve(count);
  executor_.fill(marks, 0, count);
  run(MarkRows{tracks.hit_rows, marks}, tracks.hit_ids.size());
  // With one entry to spare, since a hit without a mark writes there too.
  run(ListMarkedHits{{nullptr, &counts->hits, count}, marks, rows_.reserve(count + 1)}, count);
  return listed_hits(hits);
}

Hits Gatherer::hits_within(std::span<const TimeRange> ranges, const BatchHits& hits) {
  const int count = hits.hits.count;
  if (ranges.empty() || count == 0) return {};
  Counts* const counts = tally_.reset();
  const TimeRanges wanted{{ranges_.upload(ranges), static_cast<int>(ranges.size())}};
  StageQueue{executor_, &counts->stop}(
      ListHitsWithin{{nullptr, &counts->hits, count}, hits.hits.columns.time_ns, wanted, rows_.reserve(count)}, count);
  return listed_hits(hits);
}

Hits Gatherer::listed_hits(const BatchHits& hits) {
  const int count = tally_.fetch().hits;
  const HitColumns& columns = hits.hits.columns;
  const std::uint64_t* rows = rows_.data();
  if (!hits.ids_in_order) {
    SortField upper_id = SortField::of(columns.id, 32);
    upper_id.shift = 32;
    rows = sorter_.sort(rows, count, {SortField::of(columns.id, 32), upper_id});
  }
  // Without their sign, the bits of a fraction are in its order.
  const SortField fraction = SortField::of(columns.time_fraction, 31);
  const SortField ns =
      SortField::of(columns.time_ns, bits_for(hits.range.end_ns - hits.range.begin_ns), hits.range.begin_ns);
  rows = sorter_.sort(rows, count, {fraction, ns});
  StageQueue{executor_, &tally_.reset()->stop}(CopyHits{rows, hits.hits, {}, store_.reserve(count)}, count);
  Hits kept;
  store_.append_to(kept, count);
  return kept;
}

}  // namespace fles
