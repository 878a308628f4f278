#include "proto/result.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <tuple>
#include <utility>

#include "proto/frames.hpp"
#include "proto/time.hpp"

namespace fles::proto {
namespace {

static_assert(sizeof(Track) == 272 && sizeof(FlaggedWindow) == 8 && sizeof(Event) == 112 && sizeof(Decay) == 88 &&
                  sizeof(Identity) == 80 && sizeof(Ring) == 64,
              "a change of these records takes new versions of kWire and kResultFile");

enum Frame : std::size_t {
  kTracks,
  kHitIds,
  kFlaggedWindows,
  kEvents,
  kEventOfTrack,
  kDecays,
  kDecayTracks,
  kFirstHitColumn
};

/// In the order of Frame.
template <class Output, class Visit>
void for_each_array(Output& output, const Visit& visit) {
  const auto each = [&](auto&... columns) { (visit(columns), ...); };
  each(output.tracks.tracks, output.tracks.hit_ids, output.tracks.flagged, output.events.events,
       output.events.event_of_track, output.events.decays, output.events.decay_tracks);
}

/// The tables that follow the arrays.
template <class Output, class Visit>
void for_each_table(Output& output, const Visit& visit) {
  const auto each = [&](auto&... tables) { (visit(tables), ...); };
  each(output.flagged_hits, output.selected_hits);
  if (auto& found = output.from_digis) each(found->track_hits, found->flagged_digis, found->selected_digis);
}

constexpr std::size_t kIdentityFrames = 4;

/// The arrays that follow the tables.
template <class Output, class Visit>
void for_each_identity_array(Output& output, const Visit& visit) {
  const auto each = [&](auto&... columns) { (visit(columns), ...); };
  if (auto& all = output.identities) each(all->identities, all->hit_ids, all->rings.rings, all->rings.hit_ids);
}

void demand(bool condition, const char* fault) {
  if (!condition) throw FormatError(fault);
}

template <class Record, class Condition>
bool all_of(Bytes frame, const Condition& condition) {
  for (std::size_t index = 0, count = count_of<Record>(frame); index < count; ++index) {
    if (!condition(load<Record>(frame, index))) return false;
  }
  return true;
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

/// Takes a table's frames off the front.
template <class Table>
std::span<const Bytes> take_frames(std::span<const Bytes>& frames) {
  const std::span<const Bytes> own = frames.first(Columns<Table>::count());
  frames = frames.subspan(own.size());
  return own;
}

template <class Table>
bool take_has_rows(std::span<const Bytes>& frames) {
  return Columns<Table>::rows(take_frames<Table>(frames)) > 0;
}

void check_identities(std::span<const Bytes> frames, std::size_t tracks) {
  demand(count_of<Identity>(frames[0]) == tracks, "a result does not give the identity of each track");
  const auto has_its_hits = [&](const Identity& identity) {
    return lies_within(identity.first_hit, identity.hit_count(), count_of<std::uint64_t>(frames[1]));
  };
  const auto ring_has_its_hits = [&](const Ring& ring) {
    return lies_within(ring.first_hit, ring.hit_count, count_of<std::uint64_t>(frames[3]));
  };
  demand(all_of<Identity>(frames[0], has_its_hits) && all_of<Ring>(frames[2], ring_has_its_hits),
         "the hits of an identity or a ring lie outside its result");
}

/// The frames in today's layout. Those of a result without deposits get empty ones, which point into `zeros`.
Frames with_deposits(const SliceResult& header, std::span<const Bytes> frames, Column<float>& zeros) {
  Frames all(frames.begin(), frames.end());
  if (header.deposits()) return all;
  const std::size_t columns = Columns<Hits>::count();
  std::size_t most = 0;
  for (const Bytes frame : frames) most = std::max(most, frame.size() / sizeof(std::uint64_t));
  zeros.assign(most, 0);
  for (std::size_t table = 0; table < (header.has_hit_finding() ? 3U : 2U); ++table) {
    const std::size_t first = kFirstHitColumn + table * columns;
    demand(all.size() >= first + columns - 1, "a result comes with the wrong number of frames");
    const std::size_t rows = count_of<std::uint64_t>(all[first]);
    all.insert(all.begin() + static_cast<std::ptrdiff_t>(first + columns - 1), bytes_of(std::span(zeros.data(), rows)));
  }
  return all;
}

void check_tables(std::span<const Bytes> frames) {
  std::span<const Bytes> rest = frames.subspan(kFirstHitColumn);
  bool flagged = take_has_rows<Hits>(rest);
  bool selected = take_has_rows<Hits>(rest);
  if (!rest.empty()) {
    demand(take_has_rows<Hits>(rest) == !frames[kHitIds].empty(), "a result's tracks and their hits disagree");
    flagged |= take_has_rows<Digis>(rest);
    selected |= take_has_rows<Digis>(rest);
  }
  demand(count_flagged_windows(frames) > 0 || !flagged, "a result has raw data but no flagged window");
  demand(!selected || !frames[kEvents].empty(), "a result has raw data but no event");
}

void encode(const DigiOutput& found, std::uint64_t hits, HitFinding& message) {
  message.set_hits(hits);
  message.set_digis_unknown(found.counts.unknown);
  message.set_digis_masked(found.counts.masked);
  message.set_digis_hot(found.counts.hot);
  message.set_hits_dropped(found.counts.hits_dropped);
  message.set_seconds(found.seconds);
}

std::optional<DigiOutput> decode_hit_finding(const SliceResult& header) {
  if (!header.has_hit_finding()) return std::nullopt;
  const HitFinding& found = header.hit_finding();
  return DigiOutput{
      {header.slice().hits(), found.digis_unknown(), found.digis_masked(), found.digis_hot(), found.hits_dropped()},
      found.seconds()};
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

Frames write_result(const SliceOutput& output, SliceResult& header) {
  header.set_windows(output.tracks.windows);
  header.set_hits_masked(output.tracks.hits_masked);
  header.set_tracking_seconds(output.tracking_seconds);
  header.set_selection_seconds(output.selection_seconds);
  header.set_candidates(output.decays_found);
  *header.mutable_counts() = encode(output.events.counts);
  if (output.from_digis) encode(*output.from_digis, output.tracks.hits, *header.mutable_hit_finding());
  header.set_deposits(true);
  if (output.identities) header.set_identification_seconds(output.identification_seconds);

  Frames frames;
  const auto add_array = [&](const auto& column) { frames.push_back(bytes_of(column)); };
  for_each_array(output, add_array);
  for_each_table(output, [&](const auto& table) {
    for (const Bytes column : frames_of(table)) frames.push_back(column);
  });
  for_each_identity_array(output, add_array);
  return frames;
}

std::uint64_t count_hits(const SliceResult& header) {
  return header.has_hit_finding() ? header.hit_finding().hits() : header.slice().hits();
}

std::size_t count_tracks(std::span<const Bytes> frames) { return count_of<Track>(frames[kTracks]); }

std::size_t count_flagged_windows(std::span<const Bytes> frames) {
  return count_of<FlaggedWindow>(frames[kFlaggedWindows]);
}

namespace {

/// In today's layout.
void check_frames(const SliceResult& header, std::span<const Bytes> frames, const Legend& legend) {
  const std::size_t of_identities = header.has_identification_seconds() ? kIdentityFrames : 0;
  const std::size_t of_digis = header.has_hit_finding() ? Columns<Hits>::count() + 2 * Columns<Digis>::count() : 0;
  demand(frames.size() == kFirstHitColumn + 2 * Columns<Hits>::count() + of_digis + of_identities,
         "a result comes with the wrong number of frames");
  demand(fits(header.counts(), legend), "a result's counts are of another menu");
  demand(count_of<std::int32_t>(frames[kEventOfTrack]) == count_tracks(frames),
         "a result does not give the event of each track");

  const std::size_t hit_ids = count_of<std::uint64_t>(frames[kHitIds]);
  const auto has_its_hits = [&](const Track& track) { return lies_within(track.first_hit, track.hit_count, hit_ids); };
  demand(all_of<Track>(frames[kTracks], has_its_hits), "a track's hits lie outside its result");

  const auto has_known_bits = [&](const Event& event) {
    return std::cmp_less_equal(std::bit_width(event.triggers), legend.lines_size());
  };
  demand(all_of<Event>(frames[kEvents], has_known_bits), "an event has the bit of a line that the menu lacks");

  const std::size_t decay_tracks = count_of<std::uint32_t>(frames[kDecayTracks]);
  const auto is_sound = [&](const Decay& decay) {
    return lies_within(decay.first_track, decay.track_count, decay_tracks) && decay.channel < legend.channels_size();
  };
  demand(all_of<Decay>(frames[kDecays], is_sound), "a candidate's tracks or channel lie outside its result or menu");
  check_tables(frames.first(frames.size() - of_identities));
  if (of_identities > 0) check_identities(frames.last(of_identities), count_tracks(frames));
}

}  // namespace

void check_result(const SliceResult& header, std::span<const Bytes> frames, const Legend& legend) {
  Column<float> zeros;
  check_frames(header, with_deposits(header, frames, zeros), legend);
}

void read_result(const SliceResult& header, std::span<const Bytes> frames, const Legend& legend, SliceOutput& output) {
  Column<float> zeros;
  const Frames all = with_deposits(header, frames, zeros);
  frames = all;
  check_frames(header, frames, legend);
  std::size_t next = 0;
  for_each_array(output, [&](auto& column) { read_array(frames[next++], column); });
  output.from_digis = decode_hit_finding(header);
  frames = frames.subspan(next);
  for_each_table(output, [&]<class Table>(Table& table) {
    Columns<Table>::read(take_frames<Table>(frames), table);
    demand(is_in_order(table), "a result's digis or raw hits are out of order");
  });
  output.identities = header.has_identification_seconds() ? std::optional(Identities{}) : std::nullopt;
  output.identification_seconds = header.identification_seconds();
  next = 0;
  for_each_identity_array(output, [&](auto& column) { read_array(frames[next++], column); });

  output.core = decode(header.slice().core());
  output.input_events = decode(header.slice().input_events());
  output.tracks.windows = header.windows();
  output.tracks.hits = count_hits(header);
  output.tracks.hits_masked = header.hits_masked();
  output.events.counts = decode(header.counts());
  output.decays_found = header.candidates();
  output.tracking_seconds = header.tracking_seconds();
  output.selection_seconds = header.selection_seconds();

  check_references(output);
}

}  // namespace fles::proto
