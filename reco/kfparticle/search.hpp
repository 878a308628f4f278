#pragma once

#include <cstdint>
#include <vector>

#include "reco/data/variables.hpp"
#include "reco/kfparticle/track_parameters.hpp"
#include "reco/kfparticle/trees.hpp"

// A menu's channel, with its names looked up.
namespace fles {

/// How a track fills a slot.
enum TrackUse : int {
  kAsFitted,
  kRotated,   ///< By 180 degrees around the beam, at its event's vertex.
  kAsMother,  ///< It decays behind its last hit, and so stands in for a neutral daughter.
  kTrackUses
};

struct Slot {
  int channel;  ///< Whose candidates fill it, or kNone for tracks.
  /// The sign of a track's charge, or of a candidate against its channel's particle. Zero: that is its own
  /// antiparticle.
  int sign;
  Hypothesis hypothesis;  ///< A candidate is constrained to this mass, unless it is negative.
  std::uint16_t species;
  std::vector<Bounds> cuts;
  int twin;  ///< The last slot before this with the same particle, or kNone. Twins are in order of falling momentum.
  std::int32_t pdg, anti_pdg;  ///< Of the daughter, in the channel's particle and in its antiparticle.
  TrackUse use = kAsFitted;
};

struct Search {
  std::int32_t pdg;
  float mass;
  std::vector<Slot> slots;
  bool antiparticle, collinear;
  float meeting_chi2;
  float least_mass, most_mass;  ///< For the rough estimate.
  std::vector<Bounds> cuts, final_cuts;
  std::vector<int> vetoes;
  float veto_sigmas;
  float ctau, beyond_first_hit;
  float longest;  ///< The decay length that its cuts allow.
  /// The least masses of the daughters, which for a candidate with no constraint is the end of its window.
  std::vector<float> daughter_masses;
  float missing_mass = -1;  ///< Of its neutral daughter. Negative if it has none.
  std::vector<TreeNode> nodes{};
  std::vector<int> roots{};
  float base = 0;
  bool is_logistic = false;

  /// The entries of its cut flow.
  enum Step : int { kCombinations, kMeetings, kFits, kFirstCut };
  [[nodiscard]] std::size_t first_final_step() const { return kFirstCut + cuts.size(); }
  [[nodiscard]] std::size_t first_veto_step() const { return first_final_step() + final_cuts.size(); }
  [[nodiscard]] std::size_t steps() const { return first_veto_step() + vetoes.size(); }
};

}  // namespace fles
