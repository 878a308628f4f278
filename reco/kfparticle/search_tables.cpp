#include "reco/kfparticle/search_tables.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "reco/kfparticle/measuring.hpp"

namespace fles {
namespace {

SearchRow row_of(const Search& search, int first_step, TableWriter& writer) {
  std::vector<SlotRow> slots;
  auto later_masses = search.daughter_masses.begin();
  for (const Slot& slot : search.slots) {
    slots.push_back({slot.channel, slot.sign, slot.hypothesis, slot.species, writer.add(slot.cuts), slot.twin,
                     std::accumulate(++later_masses, search.daughter_masses.end(), 0.0F), slot.pdg, slot.anti_pdg,
                     slot.use});
  }
  return {.pdg = search.pdg,
          .mass = search.mass,
          .slots = writer.add(slots),
          .antiparticle = search.antiparticle,
          .collinear = search.collinear,
          .meeting_chi2 = search.meeting_chi2,
          .least_mass = search.least_mass,
          .most_mass = search.most_mass,
          .cuts = writer.add(search.cuts),
          .final_cuts = writer.add(search.final_cuts),
          .vetoes = writer.add(search.vetoes),
          .veto_sigmas = search.veto_sigmas,
          .ctau = search.ctau,
          .beyond_first_hit = search.beyond_first_hit,
          .longest = search.longest,
          .missing_mass = search.missing_mass,
          .trees = {writer.add(search.nodes), writer.add(search.roots), search.base, search.is_logistic},
          .rank = 0,
          .first_step = first_step};
}

void add_track_cuts(std::span<const Search> searches, TableWriter& writer, SearchTables& tables) {
  std::vector<Table<Bounds>> identity_cuts;
  tables.least_chi2_primary = std::numeric_limits<float>::infinity();
  for (const Search& search : searches) {
    for (const Slot& slot : search.slots) {
      if (slot.channel != kNone) continue;
      std::vector<Bounds> on_identity = slot.cuts;
      std::erase_if(on_identity, [](const Bounds& cut) { return cut.variable >= kHits; });
      if (!on_identity.empty()) {
        identity_cuts.push_back(writer.add(on_identity));
        continue;
      }
      float least = 0;
      for (const Bounds& cut : slot.cuts) {
        // Less than the inverse of odds_of().
        if (cut.variable == kOdds)
          least = std::max(least, square(square(1 + std::max(cut.min, 0.0F) / (8 * kTailPower))));
        if (cut.variable == kChi2Primary) least = std::max(least, cut.min);
      }
      tables.least_chi2_primary = std::min(tables.least_chi2_primary, least);
    }
  }
  tables.identity_cuts = writer.add(identity_cuts);
}

}  // namespace

SearchTables write_tables(std::span<const Search> searches, TableWriter& writer) {
  constexpr int kMostTracks = std::numeric_limits<std::uint16_t>::max();
  SearchTables tables{};
  std::vector<SearchRow> rows;
  std::vector<std::size_t> generation_of;
  std::vector<int> tracks_of;
  std::vector<std::vector<int>> channels_of;
  for (const Search& search : searches) {
    std::size_t generation = 0;
    int tracks = 0;
    for (const Slot& slot : search.slots) {
      tables.uses.at(slot.use) = true;
      tracks += slot.channel == kNone ? 1 : tracks_of[slot.channel];
      if (slot.channel != kNone) generation = std::max(generation, generation_of[slot.channel] + 1);
    }
    channels_of.resize(std::max(channels_of.size(), generation + 1));
    channels_of[generation].push_back(static_cast<int>(rows.size()));
    generation_of.push_back(generation);
    tracks_of.push_back(std::min(tracks, kMostTracks));
    rows.push_back(row_of(search, tables.steps, writer));
    tables.steps += static_cast<int>(search.steps());
  }

  int rank = 0;
  for (const std::vector<int>& channels : channels_of) {
    Generation& generation = tables.generations.emplace_back();
    std::vector<SlotName> candidate_slots;
    for (const int channel : channels) {
      rows[channel].rank = rank++;
      generation.most_daughters = std::max(generation.most_daughters, rows[channel].slots.size());
      generation.most_tracks = std::max(generation.most_tracks, tracks_of[channel]);
      for (int daughter = 0; daughter < rows[channel].slots.size(); ++daughter) {
        if (searches[channel].slots[daughter].channel != kNone) candidate_slots.push_back({channel, daughter});
      }
    }
    generation.channels = writer.add(channels);
    generation.candidate_slots = writer.add(candidate_slots);
  }
  tables.searches = writer.add(rows);
  add_track_cuts(searches, writer, tables);
  return tables;
}

}  // namespace fles
