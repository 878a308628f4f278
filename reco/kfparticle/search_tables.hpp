#pragma once

#include <array>
#include <span>
#include <vector>

#include "reco/exec/tables.hpp"
#include "reco/kfparticle/search.hpp"

// The searches of a menu, in an executor's memory. The members are those of Slot and Search.

namespace fles {

struct SlotRow {
  int channel, sign;
  Hypothesis hypothesis;
  std::uint16_t species;
  Table<Bounds> cuts;
  int twin;
  float mass_to_come;  ///< The least of all later daughters together.
  std::int32_t pdg, anti_pdg;
  TrackUse use;
};

struct SearchRow {
  std::int32_t pdg;
  float mass;
  Table<SlotRow> slots;
  bool antiparticle, collinear;
  float meeting_chi2, least_mass, most_mass;
  Table<Bounds> cuts, final_cuts;
  Table<int> vetoes;
  float veto_sigmas;
  float ctau, beyond_first_hit, longest;
  float missing_mass;
  Trees trees;
  int rank;        ///< Its place in the order of the generations.
  int first_step;  ///< Where its cut flow starts among those of all channels.
};

struct SlotName {
  int channel, daughter;
};

/// Searches that run together. Their daughters are tracks, or candidates of earlier generations.
struct Generation {
  Table<int> channels;
  Table<SlotName> candidate_slots;
  int most_daughters = 0;
  int most_tracks = 0;  ///< Of a candidate.
};

struct SearchTables {
  Table<SearchRow> searches;
  std::vector<Generation> generations;
  int steps = 0;  ///< Of all cut flows.
  std::array<bool, kTrackUses> uses{};

  /// A track is a daughter in no search unless it reaches this, or passes one of the lists of cuts on its identity.
  float least_chi2_primary;
  Table<Table<Bounds>> identity_cuts;
};

[[nodiscard]] SearchTables write_tables(std::span<const Search> searches, TableWriter& writer);

}  // namespace fles
