#include "proto/result.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <tuple>
#include <utility>

#include "proto/record_columns.hpp"
#include "proto/status.pb.h"
#include "proto/tables.hpp"
#include "proto/time.hpp"

namespace fles::proto {
namespace {

// The functions below call `visit(table, columns, array, default)` for arrays of a slice.

template <class Visit, class Array>
void visit_records(Visit& visit, const char* table, Array& records) {
  using Row = typename Array::value_type;
  visit(table, layout_of_record<Row>(), records, default_record<Row>());
}

template <class Visit, class Array, class Value = typename Array::value_type>
void visit_values(Visit& visit, const char* table, const char* name, Array& values, Value missing = {}) {
  std::string layout;
  add_column<Value>(layout, name);
  visit(table, layout, values, missing);
}

template <class Visit, class Table>
void visit_table(Visit& visit, const char* table, Table& rows) {
  for_each_named_column(
      rows, [&](const char* name, auto& column, auto missing) { visit_values(visit, table, name, column, missing); });
}

template <class Visit, class Output>
void visit_reconstructed(Visit& visit, Output& output) {
  visit_records(visit, "tracks", output.tracks.tracks);
  visit_values(visit, "tracks", "event", output.events.event_of_track, kNoEvent);
  visit_records(visit, "tracks", output.events.at_vertex);
  visit_values(visit, "track_hits", "hit_id", output.tracks.hit_ids);
  visit_records(visit, "flagged_windows", output.tracks.flagged);
  visit_records(visit, "events", output.events.events);
  visit_records(visit, "candidates", output.events.decays);
  visit_values(visit, "candidate_tracks", "track", output.events.decay_tracks);
  visit_records(visit, "daughters", output.events.daughters);
  visit_values(visit, "user_event_cells", "value", output.user.of_events);
  visit_values(visit, "user_track_cells", "value", output.user.of_tracks);
  visit_values(visit, "user_candidate_cells", "value", output.user.of_decays);
  if (auto& all = output.identities) {
    visit_records(visit, "identities", all->identities);
    visit_values(visit, "identity_hits", "hit_id", all->hit_ids);
    visit_records(visit, "rings", all->rings.rings);
    visit_values(visit, "ring_hits", "hit_id", all->rings.hit_ids);
  }
}

/// Calls `visit(table, rows)` for the hits and digis.
template <class Output, class Visit>
void for_each_raw_table(Output& output, const Visit& visit) {
  visit("flagged_hits", output.flagged_hits);
  visit("selected_hits", output.selected_hits);
  if (auto& found = output.from_digis) {
    visit("hits", found->track_hits);
    visit("flagged_digis", found->flagged_digis);
    visit("selected_digis", found->selected_digis);
  }
}

void demand(bool condition, const char* fault) {
  if (!condition) throw FormatError(fault);
}

bool lies_within(std::uint64_t first, std::uint64_t count, std::size_t size) {
  return first <= size && count <= size - first;
}

Counts encode(const SelectionCounts& counts) {
  Counts message;
  message.set_tracks(counts.tracks);
  message.set_events(counts.events);
  message.set_events_selected(counts.events_selected);
  message.set_events_flagged(counts.events_flagged);
  for (const auto [seen, accepted] : counts.lines) {
    Counts::Line& line = *message.add_lines();
    line.set_seen(seen);
    line.set_accepted(accepted);
  }
  for (const auto& flow : counts.cut_flows) message.add_cut_flows()->mutable_steps()->Add(flow.begin(), flow.end());
  return message;
}

bool fits(const Counts& counts, const Legend& legend) {
  return counts.lines_size() == legend.lines_size() &&
         std::ranges::equal(counts.cut_flows(), legend.channels(), {}, &Counts::CutFlow::steps_size,
                            &Legend::Channel::steps_size);
}

using Name = std::pair<std::int64_t, std::int64_t>;
constexpr auto kNameOf = [](const auto& record) { return Name(record.window, record.index); };

template <class Record>
bool is_in_order(const Column<Record>& records) {
  return std::ranges::adjacent_find(records, std::greater_equal(), kNameOf) == records.end();
}

bool is_in_order(const Hits& hits) {
  const auto key = [&](std::size_t row) {
    return std::tuple(hits.time_ns[row], hits.time_fraction[row], hits.id[row]);
  };
  for (std::size_t row = 1; row < hits.size(); ++row) {
    if (key(row) < key(row - 1)) return false;
  }
  return true;
}

bool is_in_order(const Digis& digis) {
  for (std::size_t row = 1; row < digis.size(); ++row) {
    if (digis[row] < digis[row - 1]) return false;
  }
  return true;
}

void check_identities(const Identities& all, std::size_t tracks) {
  demand(all.identities.size() == tracks, "a result does not give the identity of each track");
  const auto has_its_hits = [&](const Identity& identity) {
    return lies_within(identity.first_hit, identity.hit_count(), all.hit_ids.size());
  };
  const auto ring_has_its_hits = [&](const Ring& ring) {
    return lies_within(ring.first_hit, ring.hit_count, all.rings.hit_ids.size());
  };
  demand(std::ranges::all_of(all.identities, has_its_hits) && std::ranges::all_of(all.rings.rings, ring_has_its_hits),
         "the hits of an identity or a ring lie outside its result");
}

void check_indices(const SliceOutput& output, const Legend& legend) {
  const Tracks& tracks = output.tracks;
  const Events& events = output.events;
  const auto has_its_hits = [&](const Track& track) {
    return lies_within(track.first_hit, track.hit_count, tracks.hit_ids.size());
  };
  demand(std::ranges::all_of(tracks.tracks, has_its_hits), "a track's hits lie outside its result");

  const auto has_known_bits = [&](const Event& event) {
    return std::cmp_less_equal(std::bit_width(event.triggers), legend.lines_size());
  };
  demand(std::ranges::all_of(events.events, has_known_bits), "an event has the bit of a line that the menu lacks");

  const auto is_sound = [&](const Decay& decay) {
    return lies_within(decay.first_track, decay.track_count, events.decay_tracks.size()) &&
           lies_within(decay.first_daughter, decay.daughter_count, events.daughters.size()) &&
           decay.channel < legend.channels_size();
  };
  demand(std::ranges::all_of(events.decays, is_sound),
         "a candidate's tracks or channel lie outside its result or menu");
  const Legend::Analysis& analysis = legend.analysis();
  demand(output.user.of_events.size() == events.events.size() * analysis.event_columns().size() &&
             output.user.of_tracks.size() == tracks.tracks.size() * analysis.track_columns().size() &&
             output.user.of_decays.size() == events.decays.size() * analysis.candidate_columns().size(),
         "a result's own columns are of another menu");
  if (output.identities) check_identities(*output.identities, tracks.tracks.size());
}

/// Earlier versions stored neither daughters nor the candidates' numbers.
void number_candidates(Column<Decay>& decays) {
  for (std::size_t row = 1; row < decays.size(); ++row) {
    if (decays[row].daughter_count == 0 && decays[row].window == decays[row - 1].window)
      decays[row].index = decays[row - 1].index + 1;
  }
}

std::vector<fles::Histogram> user_histograms_of(const SliceResult& header, const Legend& legend) {
  Quality quality;
  const auto& binnings = legend.analysis().histograms();
  demand(quality.ParseFromString(header.quality()) && quality.user_size() <= binnings.size(),
         "a result's histograms are damaged, or of another menu");
  std::vector<fles::Histogram> histograms;
  for (int h = 0; h < quality.user_size(); ++h) {
    const auto& counts = quality.user(h).counts();
    demand(counts.size() - 2 <= binnings[h].bins(), "a result's histogram has too many bins");
    histograms.push_back({{counts.begin(), counts.end()}});
  }
  return histograms;
}

/// Reads and checks all but the hits and digis, of which it only checks the numbers.
void read_reconstructed(const SliceResult& header, const FrameTables& tables, const Legend& legend,
                        SliceOutput& output) {
  demand(fits(header.counts(), legend), "a result's counts are of another menu");
  output.identities = header.has_identification_seconds() ? std::optional(Identities{}) : std::nullopt;
  visit_reconstructed(tables, output);
  check_indices(output, legend);
  number_candidates(output.events.decays);
  output.quality.user = user_histograms_of(header, legend);

  const auto has = [&](const char* table) { return tables.rows(table) > 0; };
  demand(has("hits") == (header.has_hit_finding() && has("track_hits")), "a result's tracks and their hits disagree");
  demand(has("flagged_windows") || !(has("flagged_hits") || has("flagged_digis")),
         "a result has raw data but no flagged window");
  demand(has("events") || !(has("selected_hits") || has("selected_digis")), "a result has raw data but no event");
}

/// A count in memory, and its field in the message.
struct DigiCountField {
  std::uint64_t DigiCounts::*count;
  std::uint64_t (HitFinding::*get)() const;
  void (HitFinding::*set)(std::uint64_t);
};

constexpr std::array<DigiCountField, 9> kDigiCountFields{{
    {&DigiCounts::digis, &HitFinding::digis, &HitFinding::set_digis},
    {&DigiCounts::unknown, &HitFinding::digis_unknown, &HitFinding::set_digis_unknown},
    {&DigiCounts::masked, &HitFinding::digis_masked, &HitFinding::set_digis_masked},
    {&DigiCounts::hot, &HitFinding::digis_hot, &HitFinding::set_digis_hot},
    {&DigiCounts::hits_dropped, &HitFinding::hits_dropped, &HitFinding::set_hits_dropped},
    {&DigiCounts::repeated, &HitFinding::digis_repeated, &HitFinding::set_digis_repeated},
    {&DigiCounts::unconnected, &HitFinding::digis_unconnected, &HitFinding::set_digis_unconnected},
    {&DigiCounts::suppressed, &HitFinding::digis_suppressed, &HitFinding::set_digis_suppressed},
    {&DigiCounts::after_missed_event, &HitFinding::digis_after_missed_event, &HitFinding::set_digis_after_missed_event},
}};
static_assert(sizeof(DigiCounts) == kDigiCountFields.size() * sizeof(std::uint64_t), "give the new count a field");

void encode(const DigiOutput& found, std::uint64_t hits, HitFinding& message) {
  message.set_hits(hits);
  message.set_seconds(found.seconds);
  for (const DigiCountField& field : kDigiCountFields) (message.*field.set)(found.counts.*field.count);
}

std::optional<DigiOutput> decode_hit_finding(const SliceResult& header) {
  if (!header.has_hit_finding()) return std::nullopt;
  DigiOutput found{.seconds = header.hit_finding().seconds()};
  for (const DigiCountField& field : kDigiCountFields) found.counts.*field.count = (header.hit_finding().*field.get)();
  return found;
}

template <class Record>
bool holds(const Column<Record>& records, Name name) {
  return std::ranges::binary_search(records, name, {}, kNameOf);
}

void check_references(const SliceOutput& output) {
  const Column<Track>& tracks = output.tracks.tracks;
  const Events& events = output.events;
  demand(is_in_order(tracks) && is_in_order(events.events), "a result's tracks or events are out of order");
  for (std::size_t row = 0; row < tracks.size(); ++row) {
    const std::int32_t event = events.event_of_track[row];
    demand(event == kNoEvent || holds(events.events, {tracks[row].window, event}), "a track's event is missing");
  }
  if (const std::optional<Identities>& all = output.identities) {
    demand(is_in_order(all->rings.rings), "a result's rings are out of order");
    for (std::size_t row = 0; row < tracks.size(); ++row) {
      const std::int32_t ring = all->identities[row].ring;
      demand(ring == kNoRing || holds(all->rings.rings, {tracks[row].window, ring}), "a track's ring is missing");
    }
  }
  for (const Decay& decay : events.decays) {
    demand(holds(events.events, {decay.window, decay.event}), "a candidate's event is missing");
    for (const std::uint32_t track : events.tracks_of(decay)) {
      demand(holds(tracks, {decay.window, track}), "a candidate's track is missing");
    }
  }
}

}  // namespace

SelectionCounts decode(const Counts& message) {
  SelectionCounts counts{message.tracks(), message.events(), message.events_selected(), message.events_flagged()};
  for (const Counts::Line& line : message.lines()) counts.lines.push_back({line.seen(), line.accepted()});
  for (const auto& flow : message.cut_flows()) counts.cut_flows.emplace_back(flow.steps().begin(), flow.steps().end());
  return counts;
}

void add(HitFinding& total, const HitFinding& part) {
  total.set_hits(total.hits() + part.hits());
  total.set_seconds(total.seconds() + part.seconds());
  for (const DigiCountField& field : kDigiCountFields) (total.*field.set)((total.*field.get)() + (part.*field.get)());
}

Frames write_result(const SliceOutput& output, SliceResult& header) {
  header.set_windows(output.tracks.windows);
  header.set_hits_masked(output.tracks.hits_masked);
  header.set_tracking_seconds(output.tracking_seconds);
  header.set_selection_seconds(output.selection_seconds);
  header.set_candidates(output.decays_found);
  header.set_long_tracks(output.quality.long_tracks);
  header.set_unavailable_lines(output.unavailable_lines);
  header.set_collision_hits(output.quality.collision_hits);
  header.set_rows_not_live(output.rows_not_live);
  header.set_rows_skipped(output.rows_skipped);
  *header.mutable_counts() = encode(output.events.counts);
  if (output.from_digis) encode(*output.from_digis, output.tracks.hits, *header.mutable_hit_finding());
  if (output.identities) header.set_identification_seconds(output.identification_seconds);

  FrameList list(*header.mutable_frames());
  visit_reconstructed(list, output);
  for_each_raw_table(output, [&](const char* table, const auto& rows) { visit_table(list, table, rows); });
  return list.frames();
}

std::uint64_t count_hits(const SliceResult& header) {
  return header.has_hit_finding() ? header.hit_finding().hits() : header.slice().hits();
}

std::size_t count_tracks(const SliceResult& header, std::span<const Bytes> frames) {
  return FrameTables(header.frames(), frames).rows("tracks");
}

Frames write_raw_data(const Hits& hits, const Digis& digis, LostSlice& header) {
  FrameList list(*header.mutable_frames());
  visit_table(list, "hits", hits);
  visit_table(list, "digis", digis);
  return list.frames();
}

void read_raw_data(const LostSlice& header, std::span<const Bytes> frames, Hits& hits, Digis& digis) {
  const FrameTables tables(header.frames(), frames);
  visit_table(tables, "hits", hits);
  visit_table(tables, "digis", digis);
}

void check_result(const SliceResult& header, std::span<const Bytes> frames, const Legend& legend) {
  SliceOutput output;
  read_reconstructed(header, FrameTables(header.frames(), frames), legend, output);
}

void read_result(const SliceResult& header, std::span<const Bytes> frames, const Legend& legend, SliceOutput& output) {
  const FrameTables tables(header.frames(), frames);
  read_reconstructed(header, tables, legend, output);
  output.from_digis = decode_hit_finding(header);
  for_each_raw_table(output, [&](const char* table, auto& rows) {
    visit_table(tables, table, rows);
    demand(is_in_order(rows), "a result's digis or raw hits are out of order");
  });

  output.identification_seconds = header.identification_seconds();
  output.core = decode(header.slice().core());
  output.input_events = decode(header.slice().input_events());
  output.tracks.windows = header.windows();
  output.tracks.hits = count_hits(header);
  output.tracks.hits_masked = header.hits_masked();
  output.events.counts = decode(header.counts());
  output.decays_found = header.candidates();
  output.rows = header.slice().hits();
  output.quality.long_tracks = header.long_tracks();
  output.unavailable_lines = header.unavailable_lines();
  output.quality.collision_hits = header.collision_hits();
  output.tracking_seconds = header.tracking_seconds();
  output.selection_seconds = header.selection_seconds();

  check_references(output);
}

}  // namespace fles::proto
