#include "services/monitor/totals.hpp"

#include "proto/bytes.hpp"
#include "proto/result.hpp"
#include "services/monitor/histogram.hpp"
#include "services/store/ledger_entry.hpp"

namespace fles::farm {
namespace {

constexpr double kSecondsPerNs = 1e-9;

proto::Times beam_of(const proto::Record& record) {
  const proto::Slice& slice = slice_of(record);
  const io::LedgerEntry entry = entry_of(record);
  io::BeamAccount beam;
  // The first slice answers for all time before it, in which there was no run.
  beam.add(entry, io::parts_of(entry, slice.number() == 0 ? slice.core().begin_ns() : slice.since_ns()));
  const auto seconds = [](std::uint64_t ns) { return static_cast<double>(ns) * kSecondsPerNs; };
  proto::Times times;
  times.set_live_seconds(seconds(beam.live_ns));
  times.set_lost_seconds(seconds(beam.dead_ns + beam.incomplete_ns));
  times.set_incomplete_seconds(seconds(beam.incomplete_ns));
  for (const auto& [reason, ns] : beam.lost_ns_by_reason)
    (*times.mutable_lost_seconds_by_reason())[reason] = seconds(ns);
  for (const auto& [link, ns] : beam.incomplete_ns_by_link)
    (*times.mutable_incomplete_seconds_by_link())[link] = seconds(ns);
  times.mutable_loss_counts()->insert(beam.counts.begin(), beam.counts.end());
  times.set_rows_live(beam.rows_live);
  times.set_rows_offered(beam.rows_offered);
  return times;
}

template <class Map>
void add_by_key(Map& total, const Map& part) {
  for (const auto& [key, value] : part) total[key] += value;
}

/// Leaves out the cut flows.
void add_counts(proto::Counts& total, const proto::Counts& part) {
  total.set_tracks(total.tracks() + part.tracks());
  total.set_events(total.events() + part.events());
  total.set_events_selected(total.events_selected() + part.events_selected());
  total.set_events_flagged(total.events_flagged() + part.events_flagged());
  for (int bit = 0; bit < part.lines_size(); ++bit) {
    proto::Counts::Line& line = bit < total.lines_size() ? *total.mutable_lines(bit) : *total.add_lines();
    line.set_seen(line.seen() + part.lines(bit).seen());
    line.set_accepted(line.accepted() + part.lines(bit).accepted());
  }
}

void add_times(proto::Times& total, const proto::Times& part) {
  total.set_live_seconds(total.live_seconds() + part.live_seconds());
  total.set_lost_seconds(total.lost_seconds() + part.lost_seconds());
  total.set_incomplete_seconds(total.incomplete_seconds() + part.incomplete_seconds());
  add_by_key(*total.mutable_lost_seconds_by_reason(), part.lost_seconds_by_reason());
  add_by_key(*total.mutable_incomplete_seconds_by_link(), part.incomplete_seconds_by_link());
  add_by_key(*total.mutable_loss_counts(), part.loss_counts());
  total.set_rows_live(total.rows_live() + part.rows_live());
  total.set_rows_offered(total.rows_offered() + part.rows_offered());
  add(*total.mutable_hit_finding(), part.hit_finding());
  add(*total.mutable_tracking(), part.tracking());
  add(*total.mutable_identification(), part.identification());
  add(*total.mutable_selection(), part.selection());
}

template <class Histograms>
void add_each(Histograms& total, const Histograms& part) {
  for (int i = 0; i < part.size(); ++i) add(i < total.size() ? total[i] : *total.Add(), part[i]);
}

void add_quality(proto::Quality& total, const proto::Quality& part) {
  add(*total.mutable_hits_by_station(), part.hits_by_station());
  total.set_windows_flagged(total.windows_flagged() + part.windows_flagged());
  total.set_long_tracks(total.long_tracks() + part.long_tracks());
  total.set_available_lines(total.available_lines() | part.available_lines());
  total.set_collision_hits(total.collision_hits() + part.collision_hits());
  add(*total.mutable_tracks_per_event(), part.tracks_per_event());
  add(*total.mutable_track_chi2_per_ndf(), part.track_chi2_per_ndf());
  add(*total.mutable_vertex_x(), part.vertex_x());
  add(*total.mutable_vertex_y(), part.vertex_y());
  add(*total.mutable_vertex_z(), part.vertex_z());
  add_each(*total.mutable_masses(), part.masses());
  add_each(*total.mutable_user(), part.user());
  if (!part.has_occupancy()) return;
  total.mutable_occupancy()->set_layout(part.occupancy().layout());
  add(*total.mutable_occupancy()->mutable_digis(), part.occupancy().digis());
}

proto::Totals totals_of(const proto::SliceResult& result) {
  proto::Totals totals;
  if (!totals.mutable_quality()->ParseFromString(result.quality())) {
    throw proto::FormatError("a result's summary of its quality is damaged");
  }
  *totals.mutable_counts() = result.counts();
  totals.set_hits(proto::count_hits(result));
  totals.set_candidates(result.candidates());
  if (result.has_hit_finding()) *totals.mutable_hit_finding() = result.hit_finding();
  totals.set_slices_incomplete(result.slice().missing_sources().empty() ? 0 : 1);

  proto::Times& times = *totals.mutable_times();

  if (result.has_hit_finding()) observe(*times.mutable_hit_finding(), kSecondsBounds, result.hit_finding().seconds());
  observe(*times.mutable_tracking(), kSecondsBounds, result.tracking_seconds());
  if (result.has_identification_seconds()) {
    observe(*times.mutable_identification(), kSecondsBounds, result.identification_seconds());
  }
  observe(*times.mutable_selection(), kSecondsBounds, result.selection_seconds());
  return totals;
}

}  // namespace

void add(proto::Totals& totals, const proto::Record& record) {
  if (!record.has_result() && !record.has_lost()) return;
  // Either may refuse the record, which must then change nothing.
  const proto::Times beam = beam_of(record);
  if (record.has_result()) add(totals, totals_of(record.result()));
  add_times(*totals.mutable_times(), beam);
}

void add(proto::Totals& totals, const proto::Totals& part) {
  add_counts(*totals.mutable_counts(), part.counts());
  totals.set_hits(totals.hits() + part.hits());
  totals.set_candidates(totals.candidates() + part.candidates());
  totals.set_slices_incomplete(totals.slices_incomplete() + part.slices_incomplete());
  if (part.has_hit_finding()) proto::add(*totals.mutable_hit_finding(), part.hit_finding());
  add_times(*totals.mutable_times(), part.times());
  add_quality(*totals.mutable_quality(), part.quality());
}

}  // namespace fles::farm
