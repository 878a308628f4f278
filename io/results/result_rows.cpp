#include "io/results/result_rows.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#include "io/results/measured_columns.hpp"

namespace fles::io {
namespace {

void add_state(TableRows& table, const TrackState& state) {
  table.add(state.z, state.x, state.y, state.tx, state.ty, state.qp, state.time());
}

std::string names_of_species(std::uint32_t species) {
  constexpr std::array kNames{"e", "mu", "pi", "k", "p", "d", "t", "he3", "he4"};
  std::string names;
  for (std::size_t bit = 0; bit < kNames.size(); ++bit) {
    if ((species >> bit & 1U) != 0) names.append(names.empty() ? "" : " ").append(kNames[bit]);
  }
  return names;
}

std::string joined(const std::vector<std::string>& names) {
  std::string cells;
  for (const std::string& name : names) cells.append(",").append(name);
  return cells;
}

template <class Row>
std::string joined(const MeasuredColumns<Row>& columns) {
  std::string cells;
  for (const MeasuredColumn<Row>& column : columns) cells.append(",").append(column.name);
  return cells;
}

template <class Row>
void add_measured(TableRows& table, const MeasuredColumns<Row>& columns, const Row& row) {
  for (const MeasuredColumn<Row>& column : columns) table.add(column.value(row));
}

void add_all(TableRows& table, std::span<const double> cells) {
  for (const double cell : cells) table.add(cell);
}

}  // namespace

std::int64_t id_of(const WindowGrid& windows, std::int64_t window, std::uint32_t index) {
  // Near time zero, an id can be read as its window and its index. Present-day times need a tighter packing.
  constexpr std::int64_t kFirstPackedId = 1'000'000'000'000'000'000;
  constexpr std::int64_t kIdsPerNs = 2048;
  constexpr std::int64_t kPeriodNs = 4'000'000'000'000'000;
  static_assert(kPeriodNs > kLongestRunNs);
  if (std::abs(window) < kFirstPackedId / kTrackIdsPerWindow) return window * kTrackIdsPerWindow + index;
  if (index / kIdsPerNs >= windows.length_ns) throw std::invalid_argument("a window has more tracks than ids");
  const std::int64_t period = kPeriodNs / windows.length_ns;
  return kFirstPackedId + (window % period + period) % period * windows.length_ns * kIdsPerNs + index;
}

std::string names_of_lines(std::uint64_t triggers, const Legend& legend) {
  std::string names;
  for (; triggers != 0; triggers &= triggers - 1) {
    names.append(names.empty() ? "" : " ").append(legend.lines.at(std::countr_zero(triggers)).name);
  }
  return names;
}

std::string harmless(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' '; }, ' ');
  const std::size_t first = text.find_first_not_of(' ');
  const bool is_formula = first != std::string::npos && text.find_first_of("=+-@") == first;
  return is_formula ? '\'' + text : text;
}

std::string name_of_link(std::uint32_t link) {
  std::array<char, sizeof "0xffffffff"> name{};
  return {name.data(), static_cast<std::size_t>(std::snprintf(name.data(), name.size(), "0x%04x", link))};
}

std::string track_header(const Legend& legend) {
  return "track_id,hit_ids,event_id,z,x,y,tx,ty,qp,t,sigma_x,sigma_y,sigma_tx,sigma_ty,sigma_qp,sigma_t,"
         "chi2,ndf,momentum_measured,last_z,last_x,last_y,last_tx,last_ty,last_qp,last_t,"
         "charge,mass,dedx,sigma_dedx,species,score,pass,primary" +
         joined(vertex_columns(false)) + joined(kUserTracks.names(legend));
}

void add_tracks(TableWriter& file, const WindowGrid& windows, const SliceOutput& slice, const Legend& legend) {
  const Tracks& tracks = slice.tracks;
  const Events& events = slice.events;
  const InputEvents& input = slice.input_events;
  file.add_rows(tracks.tracks.size(), [&](TableRows& table, std::size_t row) {
    const Track& track = tracks.tracks[row];
    const std::int32_t event = events.event_of_track.at(row);
    table.add(id_of(windows, track.window, track.index));
    table.add_list(tracks.hits_of(track));
    table.add(event == kNoEvent ? kNoEvent : id_of(windows, track.window, event));
    add_state(table, track.first);
    for (const Parameter p : {kX, kY, kTx, kTy, kQp, kT}) table.add(std::sqrt(track.first.covariance(p, p)));
    table.add(track.chi2, track.ndf, track.momentum_measured);
    add_state(table, track.last);
    table.add(int{track.charge}, track.mass, track.dedx, track.sigma_dedx);
    table.add_text(names_of_species(track.species));
    table.add(track.score, track.pass, events.at_vertex.at(row).primary);
    add_measured(table, vertex_columns(false), events.at_vertex[row]);
    add_all(table, kUserTracks.row(legend, slice, row));
    if (input.in_use()) table.add(input.number_at(track.first.time_ns));
    table.end_row();
  });
}

std::string event_header(const Legend& legend) {
  return "event_id,x,y,z,t,sigma_x,sigma_y,sigma_z,sigma_t,cov_xy,cov_xz,cov_yz,chi2,ndf,tracks,primaries,candidates,"
         "selected,flagged,triggers,lines,hits_begin_ns,hits_end_ns,live,multiplicity_class" +
         joined(q_vector_columns()) + joined(kUserEvents.names(legend));
}

void add_events(TableWriter& table, const WindowGrid& windows, const SliceOutput& slice, const Legend& legend,
                const EventNotes& notes) {
  const InputEvents& input = slice.input_events;
  for (std::size_t row = 0; row < slice.events.events.size(); ++row) {
    const Event& event = slice.events.events[row];
    const auto [xx, xy, yy, xz, yz, zz] = event.covariances;
    table.add(id_of(windows, event.window, event.index), event.x, event.y, event.z, event.time());
    table.add(std::sqrt(xx), std::sqrt(yy), std::sqrt(zz), event.sigma_t, xy, xz, yz, event.chi2, event.ndf);
    table.add(event.tracks, event.primaries, event.decays, event.selected() ? 1 : 0, event.flagged, event.triggers);
    table.add_text(names_of_lines(event.triggers, legend));
    table.add(event.hit_times.begin_ns, event.hit_times.end_ns, notes.live.at(row), event.multiplicity_class);
    add_measured(table, q_vector_columns(), event);
    add_all(table, kUserEvents.row(legend, slice, row));
    if (notes.originals) {
      const SelectedEvent& original = notes.originals->at(row);
      table.add_text(original.id);
      table.add(original.triggers);
      table.add_text(harmless(original.lines));
    }
    if (input.in_use()) table.add(input.number_at(event.time_ns));
    table.end_row();
  }
}

std::string candidate_header(const Legend& legend) {
  return "event_id,channel,pdg,mass,track_ids,sigma_mass,x,y,z,px,py,pz,chi2,ndf,chi2_primary,"
         "decay_length,sigma_decay_length,ctau,sigma_ctau,candidate_id" +
         joined(candidate_columns()) + joined(kUserCandidates.names(legend));
}

void add_candidates(TableWriter& table, const WindowGrid& windows, const SliceOutput& slice, const Legend& legend) {
  const Events& events = slice.events;
  std::vector<std::int64_t> track_ids;
  for (const Decay& decay : events.decays) {
    track_ids.clear();
    for (const std::uint32_t index : events.tracks_of(decay)) track_ids.push_back(id_of(windows, decay.window, index));
    table.add(id_of(windows, decay.window, decay.event));
    table.add_text(legend.channels.at(decay.channel).name);
    table.add(decay.pdg, decay.mass);
    table.add_list<std::int64_t>(track_ids);
    table.add(decay.sigma_mass, decay.x, decay.y, decay.z, decay.px, decay.py, decay.pz, decay.chi2, decay.ndf);
    table.add(decay.chi2_primary, decay.decay_length, decay.sigma_decay_length, decay.ctau, decay.sigma_ctau);
    table.add(id_of(windows, decay.window, decay.index));
    add_measured(table, candidate_columns(), decay);
    add_all(table, kUserCandidates.row(legend, slice, &decay - events.decays.data()));
    table.end_row();
  }
}

std::string daughter_header() { return "candidate_id,daughter,pdg,track_id" + joined(daughter_columns()); }

void add_daughters(TableWriter& table, const WindowGrid& windows, const Events& events) {
  for (const Decay& decay : events.decays) {
    int number = 0;
    for (const DecayDaughter& daughter : events.daughters_of(decay)) {
      table.add(id_of(windows, decay.window, decay.index), number++, daughter.pdg,
                daughter.track == kNoTrack ? kNoTrack : id_of(windows, decay.window, daughter.track));
      add_measured(table, daughter_columns(), daughter);
      table.end_row();
    }
  }
}

void add_identities(TableWriter& table, const WindowGrid& windows, const Tracks& tracks, const Identities& identities) {
  for (std::size_t row = 0; row < tracks.tracks.size(); ++row) {
    const Track& track = tracks.tracks[row];
    const Identity& seen = identities.identities.at(row);
    table.add(id_of(windows, track.window, track.index));
    table.add_text(names_of_species(seen.species));
    table.add_list(identities.hits_of(seen));
    table.add(seen.much_hits, seen.much_layers, seen.much_chi2, seen.trd_hits, seen.trd_chi2, seen.trd_electron);
    table.add(seen.tof_hits, seen.tof_chi2, Time{seen.tof_ns, seen.tof_fraction}, seen.sigma_tof, seen.length);
    table.add(seen.beta, seen.sigma_beta, seen.mass2, seen.sigma_mass2);
    table.add(seen.ring == kNoRing ? kNoRing : id_of(windows, track.window, seen.ring), seen.ring_distance,
              seen.ring_electron);
    table.end_row();
  }
}

void add_rings(TableWriter& table, const WindowGrid& windows, const Rings& rings) {
  for (const Ring& ring : rings.rings) {
    table.add(id_of(windows, ring.window, ring.index));
    table.add_list(rings.hits_of(ring));
    table.add(ring.x, ring.y, ring.time(), ring.radius, ring.a, ring.b, ring.phi, ring.spread);
    table.end_row();
  }
}

std::string ledger_header(const Legend& legend) {
  return "slice,outcome,begin_ns,end_ns,core_begin_ns,rows,reason,worker,attempts,missing_sources,detail,links" +
         joined(counter_names(legend));
}

void add_ledger_row(TableWriter& table, const LedgerRow& row, const Legend& legend) {
  const LedgerEntry& entry = row.entry;
  table.add(row.slice);
  table.add_text(name_of(row.part.outcome));
  table.add(row.part.time.begin_ns, row.part.time.end_ns, row.core_begin_ns(), row.rows);
  table.add_text(row.part.reason);
  table.add(entry.worker ? std::int64_t{*entry.worker} : -1, entry.attempts);
  table.add_list<std::uint32_t>(entry.missing_sources);
  table.add_text(harmless(entry.detail));
  std::string links;
  for (const std::uint32_t link : row.part.links) links += (links.empty() ? "" : " ") + name_of_link(link);
  table.add_text(links);
  for (const std::uint64_t counter : counters_of(legend, row.counts)) table.add(counter);
  table.end_row();
}

}  // namespace fles::io
