#include "reco/pipeline/joining.hpp"

#include <algorithm>
#include <tuple>

namespace fles {
namespace {

template <class T>
void append_all(Column<T>& all, const Column<T>& later) {
  all.insert(all.end(), later.begin(), later.end());
}

template <class Record, class T>
void append_with_list(Column<Record>& records, Column<T>& list, const Column<Record>& later,
                      const Column<T>& later_list, std::uint64_t Record::*first) {
  const std::size_t old_size = records.size();
  append_all(records, later);
  for (Record& record : std::span(records).subspan(old_size)) record.*first += list.size();
  append_all(list, later_list);
}

auto order_of(const Hits& hits, std::size_t row) {
  return std::tuple(hits.time_ns[row], hits.time_fraction[row], hits.id[row]);
}
Digi order_of(const Digis& digis, std::size_t row) { return digis[row]; }

template <class Table>
void unite_rows(Table& all, const Table& more) {
  if (more.empty()) return;
  const auto first =
      static_cast<std::size_t>(std::ranges::lower_bound(all.time_ns, more.time_ns.front()) - all.time_ns.begin());
  Table tail;
  tail.append(all, first, all.size());
  all.resize(first);
  std::size_t old = 0;
  std::size_t added = 0;
  while (old < tail.size() && added < more.size()) {
    const auto order = order_of(tail, old) <=> order_of(more, added);
    all.push_back(order <= 0 ? tail[old] : more[added]);
    old += order <= 0 ? 1 : 0;
    added += order >= 0 ? 1 : 0;
  }
  all.append(tail, old, tail.size());
  all.append(more, added, more.size());
}

/// Growing step by step would copy and clear the same memory several times.
template <class Select>
void unite_parts(std::span<SliceOutput* const> parts, const Select& select) {
  auto& all = select(*parts.front());
  std::size_t rows = 0;
  for (SliceOutput* const part : parts) rows += select(*part).size();
  all.for_each_column([rows](auto& column) { column.reserve(rows); }, all);
  for (SliceOutput* const part : parts.subspan(1)) unite_rows(all, select(*part));
}

}  // namespace

void append(Tracks& all, const Tracks& later) {
  append_with_list(all.tracks, all.hit_ids, later.tracks, later.hit_ids, &Track::first_hit);
  append_all(all.flagged, later.flagged);
  all.windows += later.windows;
  all.hits += later.hits;
  all.hits_masked += later.hits_masked;
}

void append(Events& all, const Events& later) {
  append_all(all.events, later.events);
  append_all(all.event_of_track, later.event_of_track);
  append_with_list(all.decays, all.decay_tracks, later.decays, later.decay_tracks, &Decay::first_track);
  for (Decay& decay : std::span(all.decays).last(later.decays.size())) decay.first_daughter += all.daughters.size();
  append_all(all.daughters, later.daughters);
  append_all(all.at_vertex, later.at_vertex);
  all.counts += later.counts;
}

void append(Identities& all, const Identities& later) {
  append_with_list(all.identities, all.hit_ids, later.identities, later.hit_ids, &Identity::first_hit);
  append_with_list(all.rings.rings, all.rings.hit_ids, later.rings.rings, later.rings.hit_ids, &Ring::first_hit);
  append_all(all.flagged_windows, later.flagged_windows);
}

void unite(Hits& all, const Hits& more) { unite_rows(all, more); }
void unite(Digis& all, const Digis& more) { unite_rows(all, more); }

SliceOutput joined(std::span<SliceOutput* const> parts) {
  SliceOutput& all = *parts.front();
  std::size_t tracks = 0;
  for (const SliceOutput* const part : parts) tracks += part->tracks.tracks.size();
  all.tracks.tracks.reserve(tracks);
  for (const SliceOutput* const part : parts.subspan(1)) {
    append(all.tracks, part->tracks);
    append(all.events, part->events);
    if (all.identities && part->identities) append(*all.identities, *part->identities);
    if (all.from_digis && part->from_digis) {
      all.from_digis->counts += part->from_digis->counts;
      all.from_digis->seconds += part->from_digis->seconds;
    }
    for (const auto table : {&UserColumns::of_events, &UserColumns::of_tracks, &UserColumns::of_decays})
      append_all(all.user.*table, part->user.*table);
    all.decays_found += part->decays_found;
    all.tracking_seconds += part->tracking_seconds;
    all.identification_seconds += part->identification_seconds;
    all.selection_seconds += part->selection_seconds;
    all.quality += part->quality;
    all.losses.insert(all.losses.end(), part->losses.begin(), part->losses.end());
  }
  unite_parts(parts, [](SliceOutput& part) -> Hits& { return part.flagged_hits; });
  unite_parts(parts, [](SliceOutput& part) -> Hits& { return part.selected_hits; });
  if (all.from_digis) {
    unite_parts(parts, [](SliceOutput& part) -> Hits& { return part.from_digis.value().track_hits; });
    unite_parts(parts, [](SliceOutput& part) -> Digis& { return part.from_digis.value().flagged_digis; });
    unite_parts(parts, [](SliceOutput& part) -> Digis& { return part.from_digis.value().selected_digis; });
  }
  return std::move(all);
}

}  // namespace fles
