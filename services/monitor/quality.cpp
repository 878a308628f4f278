#include "services/monitor/quality.hpp"

#include <algorithm>
#include <limits>

#include "io/slices/rows.hpp"
#include "services/monitor/histogram.hpp"

namespace fles::farm {

proto::Status::Channel describe(const Channel& channel) {
  float least = 0;
  float most = std::numeric_limits<float>::infinity();
  for (const std::vector<Cut>* cuts : {&channel.cuts, &channel.final_cuts}) {
    for (const Cut& cut : *cuts) {
      if (cut.variable != "mass") continue;
      least = std::max(least, cut.min);
      most = std::min(most, cut.max);
    }
  }
  proto::Status::Channel description;
  description.set_name(channel.name);
  description.set_pdg(channel.pdg);
  description.set_mass(channel.mass);
  description.set_least_mass(least);
  description.set_most_mass(most);
  return description;
}

QualityMeter::QualityMeter(const Setup& setup, const Menu& menu)
    : stations_(setup.station_count()), target_(setup.target.position) {
  for (const Channel& channel : menu.channels) mass_bounds_.push_back(mass_bounds(describe(channel)));
}

proto::Quality QualityMeter::measure(const Hits& hits, const SliceOutput& output) const {
  proto::Quality quality;
  std::array<std::uint64_t, std::numeric_limits<std::uint8_t>::max() + 1> by_station{};
  const std::size_t end = io::first_row_from(hits, output.core.end_ns);
  for (std::size_t row = io::first_row_from(hits, output.core.begin_ns); row < end; ++row) {
    ++by_station[hits.station[row]];
  }
  quality.mutable_hits_by_station()->Add(by_station.begin(), by_station.begin() + stations_);
  quality.set_windows_flagged(output.tracks.flagged.size());

  for (const Track& track : output.tracks.tracks) {
    if (track.ndf > 0) observe(*quality.mutable_track_chi2_per_ndf(), kChi2Bounds, double{track.chi2} / track.ndf);
  }
  for (const Event& event : output.events.events) {
    observe(*quality.mutable_tracks_per_event(), kTrackCountBounds, event.tracks);
    observe(*quality.mutable_vertex_x(), kVertexBoundsCm, event.x - target_[0]);
    observe(*quality.mutable_vertex_y(), kVertexBoundsCm, event.y - target_[1]);
    observe(*quality.mutable_vertex_z(), kVertexBoundsCm, event.z - target_[2]);
  }
  for (const Decay& decay : output.events.decays) {
    while (quality.masses_size() <= decay.channel) quality.add_masses();
    observe(*quality.mutable_masses(decay.channel), mass_bounds_.at(decay.channel), decay.mass);
  }
  return quality;
}

}  // namespace fles::farm
