#pragma once

#include "reco/data/identities.hpp"
#include "reco/data/variables.hpp"
#include "reco/detector/downstream.hpp"
#include "reco/menu.hpp"

namespace fles {

/// What MuCh, TRD and RICH say of a track.
class LeptonIdentification {
 public:
  LeptonIdentification(const Downstream& detectors, const SpeciesSettings& settings);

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
