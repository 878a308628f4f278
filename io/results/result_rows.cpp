#include "io/results/result_rows.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <string>
#include <vector>

namespace fles::io {
namespace {

Int128 id_of(std::int64_t window, std::uint32_t index) { return Int128{window} * kTrackIdsPerWindow + index; }

void add_state(TableRows& table, const TrackState& state) {
  table.add(state.z, state.x, state.y, state.tx, state.ty, state.qp, state.time());
}

std::string names_of(std::uint64_t triggers, const Legend& legend) {
  std::string names;
  for (; triggers != 0; triggers &= triggers - 1) {
    names.append(names.empty() ? "" : " ").append(legend.lines.at(std::countr_zero(triggers)).name);
  }
  return names;
}

std::string names_of_species(std::uint32_t species) {
  constexpr std::array kNames{"e", "mu", "pi", "k", "p", "d", "t", "he3", "he4"};
  std::string names;
  for (std::size_t bit = 0; bit < kNames.size(); ++bit) {
    if ((species >> bit & 1U) != 0) names.append(names.empty() ? "" : " ").append(kNames[bit]);
  }
  return names;
}

/// A peer's words on one line, which no spreadsheet takes for a formula.
std::string harmless(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' '; }, ' ');
  const std::size_t first = text.find_first_not_of(' ');
  const bool is_formula = first != std::string::npos && text.find_first_of("=+-@") == first;
  return is_formula ? '\'' + text : text;
}

}  // namespace

void add_tracks(TableWriter& file, const Tracks& tracks, const Events& events, const InputEvents& input) {
  file.add_rows(tracks.tracks.size(), [&](TableRows& table, std::size_t row) {
    const Track& track = tracks.tracks[row];
    const std::int32_t event = events.event_of_track.at(row);
    table.add(id_of(track.window, track.index));
    table.add_list(tracks.hits_of(track));
    table.add(event == kNoEvent ? kNoEvent : id_of(track.window, event));
    add_state(table, track.first);
    for (const Parameter p : {kX, kY, kTx, kTy, kQp, kT}) table.add(std::sqrt(track.first.covariance(p, p)));
    table.add(track.chi2, track.ndf, track.momentum_measured);
    add_state(table, track.last);
    if (input.in_use()) table.add(input.number_at(track.first.time_ns));
    table.end_row();
  });
}

void add_events(TableWriter& table, const Events& events, const Legend& legend, const InputEvents& input) {
  for (const Event& event : events.events) {
    const auto [xx, xy, yy, xz, yz, zz] = event.covariances;
    table.add(id_of(event.window, event.index), event.x, event.y, event.z, event.time());
    table.add(std::sqrt(xx), std::sqrt(yy), std::sqrt(zz), event.sigma_t, xy, xz, yz, event.chi2, event.ndf);
    table.add(event.tracks, event.primaries, event.decays, event.selected() ? 1 : 0, event.flagged, event.triggers);
    table.add_text(names_of(event.triggers, legend));
    table.add(event.hit_times.begin_ns, event.hit_times.end_ns);
    if (input.in_use()) table.add(input.number_at(event.time_ns));
    table.end_row();
  }
}

void add_candidates(TableWriter& table, const Events& events, const Legend& legend) {
  std::vector<Int128> track_ids;
  for (const Decay& decay : events.decays) {
    track_ids.clear();
    for (const std::uint32_t index : events.tracks_of(decay)) track_ids.push_back(id_of(decay.window, index));
    table.add(id_of(decay.window, decay.event));
    table.add_text(legend.channels.at(decay.channel).name);
    table.add(decay.pdg, decay.mass);
    table.add_list<Int128>(track_ids);
    table.add(decay.sigma_mass, decay.x, decay.y, decay.z, decay.px, decay.py, decay.pz, decay.chi2, decay.ndf);
    table.add(decay.chi2_primary, decay.decay_length, decay.sigma_decay_length, decay.ctau, decay.sigma_ctau);
    table.end_row();
  }
}

void add_identities(TableWriter& table, const Tracks& tracks, const Identities& identities) {
  for (std::size_t row = 0; row < tracks.tracks.size(); ++row) {
    const Track& track = tracks.tracks[row];
    const Identity& seen = identities.identities.at(row);
    table.add(id_of(track.window, track.index));
    table.add_text(names_of_species(seen.species));
    table.add_list(identities.hits_of(seen));
    table.add(seen.much_hits, seen.much_layers, seen.much_chi2, seen.trd_hits, seen.trd_chi2, seen.trd_electron);
    table.add(seen.tof_hits, seen.tof_chi2, Time{seen.tof_ns, seen.tof_fraction}, seen.sigma_tof, seen.length);
    table.add(seen.beta, seen.sigma_beta, seen.mass2, seen.sigma_mass2);
    table.add(seen.ring == kNoRing ? kNoRing : id_of(track.window, seen.ring), seen.ring_distance, seen.ring_electron);
    table.end_row();
  }
}

void add_rings(TableWriter& table, const Rings& rings) {
  for (const Ring& ring : rings.rings) {
    table.add(id_of(ring.window, ring.index));
    table.add_list(rings.hits_of(ring));
    table.add(ring.x, ring.y, ring.time(), ring.radius, ring.a, ring.b, ring.phi, ring.spread);
    table.end_row();
  }
}

void add_ledger_row(TableWriter& table, const LedgerRow& row) {
  const LedgerEntry& entry = row.entry;
  table.add(row.slice);
  table.add_text(name_of(entry.outcome));
  table.add(row.begin_ns, entry.core.end_ns, entry.core.begin_ns, entry.rows);
  table.add_text(entry.reason);
  table.add(entry.worker ? std::int64_t{*entry.worker} : -1, entry.attempts);
  table.add_list<std::uint32_t>(entry.missing_sources);
  table.add_text(harmless(entry.detail));
  table.end_row();
}

}  // namespace fles::io
