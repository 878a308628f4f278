#pragma once

#include <array>
#include <string_view>

#include "reco/data/identities.hpp"
#include "reco/data/units.hpp"

namespace fles {

/// A particle that leaves a track.
struct Stable {
  std::string_view name;
  Species species;
  float mass;   ///< GeV
  float units;  ///< Of charge.
};

inline constexpr std::array kStable{
    Stable{"e", kElectron, 0.000511F, 1},     Stable{"mu", kMuon, 0.105658F, 1},
    Stable{"pi", kPion, kPionMass, 1},        Stable{"K", kKaon, kKaonMass, 1},
    Stable{"p", kProton, kProtonMass, 1},     Stable{"d", kDeuteron, kDeuteronMass, 1},
    Stable{"t", kTriton, kTritonMass, 1},     Stable{"he3", kHelium3, kHelium3Mass, 2},
    Stable{"he4", kHelium4, kHelium4Mass, 2},
};

}  // namespace fles
