#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "proto/columns.hpp"
#include "reco/data/events.hpp"
#include "reco/data/identities.hpp"
#include "reco/data/tracks.hpp"

// The columns of a result's records. for_each_member() calls `visit(name, member)` for each of them. A new member needs
// a line here and nothing else; without that line, layout_of_record() does not compile.
namespace fles::proto {

struct ColumnName {
  constexpr ColumnName(const char* whole) : prefix(whole) {}
  constexpr ColumnName(std::string_view first, std::string_view second) : prefix(first), rest(second) {}

  std::string_view prefix, rest;
};

template <class Visit>
constexpr void for_each_member(const Track& track, const Visit& visit) {
  visit("window", track.window);
  visit("first_hit", track.first_hit);
  visit("index", track.index);
  visit("hit_count", track.hit_count);
  visit("momentum_measured", track.momentum_measured);
  visit("chi2", track.chi2);
  visit("ndf", track.ndf);
  visit("z", track.first.z);
  visit("x", track.first.x);
  visit("y", track.first.y);
  visit("tx", track.first.tx);
  visit("ty", track.first.ty);
  visit("qp", track.first.qp);
  visit("covariances", track.first.covariances);
  visit("time_fraction", track.first.time_fraction);
  visit("time_ns", track.first.time_ns);
  visit("last_z", track.last.z);
  visit("last_x", track.last.x);
  visit("last_y", track.last.y);
  visit("last_tx", track.last.tx);
  visit("last_ty", track.last.ty);
  visit("last_qp", track.last.qp);
  visit("last_covariances", track.last.covariances);
  visit("last_time_fraction", track.last.time_fraction);
  visit("last_time_ns", track.last.time_ns);
  visit("dedx", track.dedx);
  visit("sigma_dedx", track.sigma_dedx);
  visit("mass", track.mass);
  visit("charge", track.charge);
  visit("species", track.species);
  visit("score", track.score);
  visit("pass", track.pass);
  visit("stations", track.stations);
}

template <class Visit>
constexpr void for_each_member(const FlaggedWindow& flagged, const Visit& visit) {
  visit("window", flagged.window);
}

template <class Visit>
constexpr void for_each_member(const Event& event, const Visit& visit) {
  visit("window", event.window);
  visit("index", event.index);
  visit("flagged", event.flagged);
  visit("triggers", event.triggers);
  visit("hits_begin_ns", event.hit_times.begin_ns);
  visit("hits_end_ns", event.hit_times.end_ns);
  visit("time_ns", event.time_ns);
  visit("time_fraction", event.time_fraction);
  visit("sigma_t", event.sigma_t);
  visit("x", event.x);
  visit("y", event.y);
  visit("z", event.z);
  visit("covariances", event.covariances);
  visit("chi2", event.chi2);
  visit("ndf", event.ndf);
  visit("tracks", event.tracks);
  visit("primaries", event.primaries);
  visit("candidates", event.decays);
  visit("multiplicity_class", event.multiplicity_class);
  for (const auto& [sums, side] : {std::pair{&event.backward, "backward_"}, {&event.forward, "forward_"}}) {
    visit(ColumnName{side, "tracks"}, sums->tracks);
    visit(ColumnName{side, "q1x"}, sums->q1x);
    visit(ColumnName{side, "q1y"}, sums->q1y);
    visit(ColumnName{side, "q2x"}, sums->q2x);
    visit(ColumnName{side, "q2y"}, sums->q2y);
  }
}

template <class Visit>
constexpr void for_each_member(const TrackAtVertex& track, const Visit& visit) {
  visit("px", track.px);
  visit("py", track.py);
  visit("pz", track.pz);
  visit("impact_x", track.impact_x);
  visit("impact_y", track.impact_y);
  visit("vertex_covariances", track.covariances);
  visit("impact", track.impact);
  visit("chi2_primary", track.chi2_primary);
  visit("primary", track.primary);
}

template <class Visit>
constexpr void for_each_value(const Values& values, const Visit& visit) {
  for (std::size_t variable = 0; variable < values.size(); ++variable)
    visit(ColumnName{"value_", kVariableNames[variable]}, values[variable]);
}

template <class Visit>
constexpr void for_each_member(const DecayDaughter& daughter, const Visit& visit) {
  visit("track", daughter.track);
  visit("pdg", daughter.pdg);
  visit("px", daughter.px);
  visit("py", daughter.py);
  visit("pz", daughter.pz);
  for_each_value(daughter.values, visit);
}

template <class Visit>
constexpr void for_each_member(const Decay& decay, const Visit& visit) {
  visit("window", decay.window);
  visit("first_track", decay.first_track);
  visit("event", decay.event);
  visit("channel", decay.channel);
  visit("track_count", decay.track_count);
  visit("pdg", decay.pdg);
  visit("ndf", decay.ndf);
  visit("chi2", decay.chi2);
  visit("mass", decay.mass);
  visit("sigma_mass", decay.sigma_mass);
  visit("x", decay.x);
  visit("y", decay.y);
  visit("z", decay.z);
  visit("px", decay.px);
  visit("py", decay.py);
  visit("pz", decay.pz);
  visit("chi2_primary", decay.chi2_primary);
  visit("decay_length", decay.decay_length);
  visit("sigma_decay_length", decay.sigma_decay_length);
  visit("ctau", decay.ctau);
  visit("sigma_ctau", decay.sigma_ctau);
  visit("first_daughter", decay.first_daughter);
  visit("daughter_count", decay.daughter_count);
  visit("index", decay.index);
  visit("energy", decay.energy);
  visit("primary_px", decay.primary_px);
  visit("primary_py", decay.primary_py);
  visit("primary_pz", decay.primary_pz);
  visit("covariances", decay.covariances);
  for_each_value(decay.values, visit);
}

template <class Visit>
constexpr void for_each_member(const Identity& identity, const Visit& visit) {
  visit("first_hit", identity.first_hit);
  visit("much_hits", identity.much_hits);
  visit("trd_hits", identity.trd_hits);
  visit("tof_hits", identity.tof_hits);
  visit("much_layers", identity.much_layers);
  visit("ring", identity.ring);
  visit("much_chi2", identity.much_chi2);
  visit("trd_chi2", identity.trd_chi2);
  visit("tof_chi2", identity.tof_chi2);
  visit("trd_electron", identity.trd_electron);
  visit("ring_distance", identity.ring_distance);
  visit("ring_electron", identity.ring_electron);
  visit("tof_ns", identity.tof_ns);
  visit("tof_fraction", identity.tof_fraction);
  visit("sigma_tof", identity.sigma_tof);
  visit("length", identity.length);
  visit("beta", identity.beta);
  visit("sigma_beta", identity.sigma_beta);
  visit("mass2", identity.mass2);
  visit("sigma_mass2", identity.sigma_mass2);
  visit("species", identity.species);
}

template <class Visit>
constexpr void for_each_member(const Ring& ring, const Visit& visit) {
  visit("window", ring.window);
  visit("first_hit", ring.first_hit);
  visit("index", ring.index);
  visit("hit_count", ring.hit_count);
  visit("time_ns", ring.time_ns);
  visit("time_fraction", ring.time_fraction);
  visit("x", ring.x);
  visit("y", ring.y);
  visit("radius", ring.radius);
  visit("a", ring.a);
  visit("b", ring.b);
  visit("phi", ring.phi);
  visit("spread", ring.spread);
}

/// What stands for the columns that a result lacks.
template <class Record>
[[nodiscard]] constexpr Record default_record() {
  Record record{};
  if constexpr (std::is_same_v<Record, Identity>) {
    record.ring = kNoRing;
    record.species = kUnidentified;
  } else if constexpr (std::is_same_v<Record, TrackAtVertex>) {
    record.px = record.py = record.pz = record.chi2_primary = kUnmeasured;
    record.impact_x = record.impact_y = record.impact = kUnmeasured;
    record.covariances.fill(kUnmeasured);
  } else if constexpr (std::is_same_v<Record, Event>) {
    record.multiplicity_class = -1;
    record.backward = record.forward = {0, kUnmeasured, kUnmeasured, kUnmeasured, kUnmeasured};
  } else if constexpr (std::is_same_v<Record, Decay>) {
    record.energy = record.primary_px = record.primary_py = record.primary_pz = kUnmeasured;
    record.covariances.fill(kUnmeasured);
    record.values.fill(kUnmeasured);
  } else if constexpr (std::is_same_v<Record, DecayDaughter>) {
    record.values.fill(kUnmeasured);
  }
  return record;
}

template <class Record>
[[nodiscard]] constexpr std::size_t named_bytes() {
  std::size_t bytes = 0;
  for_each_member(Record{}, [&](ColumnName /*name*/, const auto& member) { bytes += sizeof member; });
  return bytes;
}

/// The text of the RowLayout that an array of such records has in memory.
template <class Record>
[[nodiscard]] const std::string& layout_of_record() {
  static_assert(named_bytes<Record>() == sizeof(Record), "the record has padding, or a member without a name");
  static const std::string layout = [] {
    const Record record{};
    std::map<const void*, std::string> by_address;
    for_each_member(record, [&]<class T>(ColumnName name, const T& member) {
      add_column<T>(by_address[&member], std::string(name.prefix).append(name.rest));
    });
    std::string text;
    for (const auto& [address, column] : by_address) text.append(text.empty() ? "" : " ").append(column);
    return text;
  }();
  return layout;
}

}  // namespace fles::proto
