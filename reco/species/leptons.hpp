#pragma once

#include "reco/data/identities.hpp"
#include "reco/detector/downstream.hpp"
#include "reco/menu.hpp"
#include "reco/particles/variables.hpp"

namespace fles {

/// What MuCh, TRD and RICH say of a track.
class LeptonJudge {
 public:
  LeptonJudge(const Downstream& detectors, const SpeciesSettings& settings);

  /// Narrows `species`, which the TOF has set.
  void judge(Identity& identity) const;
  /// Sets the variables before kHits. One that was not measured is NaN, which fails any cut.
  void measure(const Identity& identity, TrackValues& values) const;

 private:
  SpeciesSettings settings_;
  float much_layers_;  ///< The live ones.
  bool has_trd_;
};

}  // namespace fles
