#include "reco/pid/leptons.hpp"

#include <algorithm>

namespace fles {

LeptonIdentification::LeptonIdentification(const Downstream& detectors, const SpeciesSettings& settings)
    : settings_(settings),
      much_layers_(static_cast<float>(std::ranges::count_if(
          detectors.layers, [](const auto& layer) { return layer.detector == Detector::kMuch && !layer.masked; }))),
      has_trd_(detectors.has(Detector::kTrd)),
      has_absorbers_(!detectors.absorbers.empty()) {}

void LeptonIdentification::narrow_species(Identity& identity) const {
  constexpr int kLeastMuchLayers = 3;  // Fewer could all be inefficient.
  // Where detectors contradict each other, the earlier one decides.
  const auto narrow = [&](std::uint32_t allowed) {
    if ((identity.species & allowed) != 0) identity.species &= allowed;
  };
  const auto much_hits = static_cast<float>(identity.much_hits);
  if (much_hits > 0 && much_hits >= settings_.muon_share * much_layers_) {
    // Absorbers delay a muon, so that its time of flight may well fit another species.
    identity.species |= has_absorbers_ ? kMuon : 0;
    narrow(kMuon);
  }
  if (identity.much_layers >= kLeastMuchLayers &&
      much_hits < settings_.hadron_share * static_cast<float>(identity.much_layers)) {
    narrow(~std::uint32_t{kMuon});
  }

  const bool has_deposits = identity.trd_hits > 0;
  if (has_deposits && identity.trd_electron < settings_.trd_hadron) narrow(~std::uint32_t{kElectron});
  const bool has_electron_ring = identity.ring != kNoRing && identity.ring_electron <= settings_.ring_chi2;
  if (has_electron_ring && (!has_trd_ || (has_deposits && identity.trd_electron >= settings_.trd_electron))) {
    narrow(kElectron);
  }
}

}  // namespace fles
