#pragma once

#include "reco/data/identities.hpp"
#include "reco/data/variables.hpp"
#include "reco/detector/downstream.hpp"
#include "reco/math/lanes.hpp"
#include "reco/menu.hpp"

namespace fles {

/// Identifies muons and electrons from MuCh, TRD and RICH.
class LeptonIdentification {
 public:
  LeptonIdentification(const Downstream& detectors, const SpeciesSettings& settings);

  /// Narrows `species`, which the TOF has set.
  void narrow_species(Identity& identity) const;
  /// Sets the variables before kHits. One that was not measured is NaN, which fails any cut.
  FLES_INLINE void measure(const Identity& identity, TrackValues& values) const {
    const auto much_hits = static_cast<float>(identity.much_hits);
    values[kMuchHits] = much_hits;
    values[kMuchShare] = much_hits > 0 ? much_hits / much_layers_ : 0;
    values[kMuchChi2] = much_hits > 0 ? identity.much_chi2 / much_hits : kUnmeasured;
    values[kTrdHits] = identity.trd_hits;
    values[kTrdElectron] = identity.trd_hits > 0 ? identity.trd_electron : kUnmeasured;
    values[kTofHits] = identity.tof_hits;
    values[kMass2] = identity.sigma_mass2 > 0 ? identity.mass2 : kUnmeasured;
    values[kRingElectron] = identity.ring != kNoRing ? identity.ring_electron : kUnmeasured;
  }

 private:
  SpeciesSettings settings_;
  float much_layers_;  ///< The live ones.
  bool has_trd_, has_absorbers_;
};

}  // namespace fles
