#include "services/monitor/quality.hpp"

namespace fles::farm {
namespace {

proto::Histogram message_of(const Histogram& histogram) {
  proto::Histogram message;
  message.mutable_counts()->Add(histogram.counts.begin(), histogram.counts.end());
  message.set_sum(histogram.sum);
  message.set_sum_of_squares(histogram.sum_of_squares);
  return message;
}

}  // namespace

proto::Status::Channel describe(const Channel& channel) {
  const MassWindow window = mass_window(channel);
  proto::Status::Channel description;
  description.set_name(channel.name);
  description.set_pdg(channel.pdg);
  description.set_mass(channel.mass);
  description.set_least_mass(window.least);
  description.set_most_mass(window.most);
  return description;
}

proto::Quality quality_of(const SliceOutput& output, const proto::Occupancy& occupancy) {
  const Quality& quality = output.quality;
  proto::Quality message;
  message.mutable_hits_by_station()->Add(quality.hits_by_station.begin(), quality.hits_by_station.end());
  message.set_windows_flagged(output.tracks.flagged.size());
  message.set_long_tracks(quality.long_tracks);
  message.set_available_lines(~output.unavailable_lines);
  message.set_collision_hits(quality.collision_hits);
  *message.mutable_track_chi2_per_ndf() = message_of(quality.track_chi2_per_ndf);
  *message.mutable_tracks_per_event() = message_of(quality.tracks_per_event);
  *message.mutable_vertex_x() = message_of(quality.vertex_x);
  *message.mutable_vertex_y() = message_of(quality.vertex_y);
  *message.mutable_vertex_z() = message_of(quality.vertex_z);
  for (const Histogram& masses : quality.masses) *message.add_masses() = message_of(masses);
  for (const Histogram& histogram : quality.user) *message.add_user() = message_of(histogram);
  if (!occupancy.digis().empty()) *message.mutable_occupancy() = occupancy;
  return message;
}

}  // namespace fles::farm
