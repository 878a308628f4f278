#pragma once

#include <array>

#include "reco/detector/model.hpp"
#include "reco/tracking/chain/windows.hpp"

namespace fles {

/// Throws std::invalid_argument for the first setting that is out of range.
void validate(const Settings& settings);

void validate(const SeedOptions& options);

/// What all chains of a Reconstructor share.
struct Plan {
  /// Throws for a bad setup or bad settings.
  Plan(const Setup& detector, const Settings& cuts);

  /// The pass that a user's own seeds make.
  [[nodiscard]] Pass pass_for(const SeedOptions& options) const;

  WindowGrid grid;  ///< First, as it validates.
  Setup setup;      ///< With its whole tracker among the stations.
  Settings settings;
  DetectorModel model;
  std::array<float, kMaxStations> full_strips{};  ///< By station: the loss that a saturated strip gives; MeV/cm.
};

}  // namespace fles
