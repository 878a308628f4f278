#include "qa/matches.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "io/files/own_files.hpp"
#include "io/results/result_rows.hpp"
#include "qa/efficiency_maps.hpp"
#include "qa/statistics.hpp"

namespace fles::qa {
namespace {

void write_table(const std::filesystem::path& path, std::string_view header,
                 const std::function<void(io::TableWriter&)>& fill) {
  io::check_replaceable(path, header);
  io::TableWriter table(path, header);
  fill(table);
  table.sync();
  table.publish();
}

void add_id(io::TableWriter& table, const std::string& id) {
  table.add_text(id.find_first_not_of("-0123456789") == std::string::npos ? id : io::harmless(id));
}

template <class Named>
void add_true_id(io::TableWriter& table, const List<Named>& all, Index index) {
  index == kNobody ? table.add(-1) : table.add(all[index].id);
}

void add_track_matches(const Truth& truth, const Result& result, io::TableWriter& table) {
  List<const FoundTrack*> longest(truth.particles.size());
  for (const FoundTrack& track : result.tracks) {
    if (track.particle == kNobody) continue;
    const FoundTrack*& best = longest[track.particle];
    if (best == nullptr || track.hits.size() > best->hits.size()) best = &track;
  }
  for (const FoundTrack& track : result.tracks) {
    const auto is_own = [&](Index hit) { return std::ranges::count(truth.owners_of(hit), track.particle) > 0; };
    const bool is_true = track.particle != kNobody;
    add_id(table, track.id);
    add_true_id(table, truth.particles, track.particle);
    table.add(track.hits.size(), std::ranges::count_if(track.hits, is_own),
              is_true && truth.particles[track.particle].findable ? 1 : 0,
              is_true && longest[track.particle] != &track ? 1 : 0);
    table.end_row();
  }
}

void add_candidate_matches(const Truth& truth, const Result& result, std::span<const TrueChannel> channels,
                           io::TableWriter& table) {
  std::pmr::set<const TrueDecay*> seen;
  for (const FoundDecay& candidate : result.candidates) {
    const TrueDecays& decays = channels[candidate.channel].of(candidate.anti);
    const auto match = decays.find(candidate.particles);
    const TrueDecay* const decay = match == decays.end() ? nullptr : &match->second;
    add_id(table, candidate.id);
    add_true_id(table, truth.particles, decay == nullptr ? kNobody : decay->mother);
    table.add(decay != nullptr && decay->findable ? 1 : 0, decay != nullptr && !seen.insert(decay).second ? 1 : 0);
    table.end_row();
  }
}

void add_event_matches(const Truth& truth, const Result& result, io::TableWriter& table) {
  for (const FoundEvent& event : result.events) {
    add_id(table, event.id);
    add_true_id(table, truth.collisions, event.leader);
    table.add(event.matched == 0 ? 0 : static_cast<float>(event.from_leader) / static_cast<float>(event.matched));
    table.end_row();
  }
}

void add_map(const EfficiencyMap& map, io::TableWriter& table) {
  for (const auto& [steps, cell] : map.cells) {
    const auto [y, pt] = steps;
    const Estimate share = binomial(cell.found, cell.generated);
    table.add_text(map.name);
    table.add(map.pdg, map.embedded ? 1 : 0, y * EfficiencyMap::kRapidityStep, (y + 1) * EfficiencyMap::kRapidityStep,
              pt * EfficiencyMap::kPtStep, (pt + 1) * EfficiencyMap::kPtStep);
    table.add(cell.generated, cell.findable, cell.found, static_cast<float>(share.value),
              static_cast<float>((share.high - share.low) / 2));
    table.end_row();
  }
}

}  // namespace

void write_matches(const Truth& truth, const Result& result, const std::filesystem::path& folder) {
  const std::vector<TrueChannel> channels = true_decays(truth, Program(result.menu));
  write_table(folder / "track_matches.csv", "track_id,particle_id,hits,own_hits,findable,clone",
              [&](io::TableWriter& table) { add_track_matches(truth, result, table); });
  write_table(folder / "candidate_matches.csv", "candidate_id,particle_id,findable,clone",
              [&](io::TableWriter& table) { add_candidate_matches(truth, result, channels, table); });
  write_table(folder / "event_matches.csv", "event_id,true_event_id,purity",
              [&](io::TableWriter& table) { add_event_matches(truth, result, table); });
  write_table(folder / "efficiency_maps.csv",
              "name,pdg,embedded,rapidity_low,rapidity_high,pt_low,pt_high,generated,findable,found,efficiency,sigma_"
              "efficiency",
              [&](io::TableWriter& table) {
                for (const EfficiencyMap& map : efficiency_maps(truth, result, channels)) add_map(map, table);
              });
}

}  // namespace fles::qa
