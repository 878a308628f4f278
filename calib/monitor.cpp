#include "calib/monitor.hpp"

#include <unordered_map>

namespace fles::calib {

void AlignmentMonitor::add(const SliceInput& input, const SliceOutput& output) {
  constexpr std::int64_t kLongestTrackNs = 20'000;
  std::vector<const Track*> chosen;
  std::unordered_map<std::uint64_t, Hit> hits;
  std::int64_t last_ns = output.core.begin_ns;
  for (const Track& track : output.tracks.tracks) {
    if (survey_->tracks + chosen.size() >= kTracks) break;
    if (!survey_->suits(track)) continue;
    chosen.push_back(&track);
    last_ns = std::max(last_ns, track.last.time_ns);
    for (const std::uint64_t id : output.tracks.hits_of(track)) hits[id].dx = 0;
  }
  if (chosen.empty()) return;

  for (const HitsView& all : output.from_digis ? std::vector{view_of(output.from_digis->track_hits)} : input.hits) {
    const HitsView near = within(all, {-kMaxTimeNs, last_ns + kLongestTrackNs});
    for (std::size_t row = 0; row < near.size(); ++row) {
      const auto wanted = hits.find(near.id[row]);
      if (wanted == hits.end() || near.station[row] >= geometry_.setup.stations.size()) continue;
      wanted->second = output.from_digis ? geometry_.alignment.at_design_place(near[row]) : near[row];
    }
  }
  survey_->count(output.quality.hits_by_station);
  for (const Track* track : chosen) {
    std::vector<Hit> own;
    for (const std::uint64_t id : output.tracks.hits_of(*track)) own.push_back(hits[id]);
    // Hits of a program's own may lack ids that tell them apart.
    const bool are_its = std::ranges::all_of(own, [](const Hit& hit) { return hit.dx > 0; }) &&
                         std::ranges::is_sorted(own, {}, &Hit::station) && own.front().station < own.back().station;
    if (are_its) static_cast<void>(survey_->add(*track, own, !output.input_events.in_use()));
  }
}

}  // namespace fles::calib
