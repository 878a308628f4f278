#pragma once

#include <array>
#include <string_view>

#include "reco/data/identities.hpp"

namespace fles {

/// A particle that leaves a track.
struct Stable {
  std::string_view name;
  Species species;
  float mass;   ///< GeV
  float units;  ///< Of charge.
};

inline constexpr std::array kStable{
    Stable{"e", kElectron, 0.000511F, 1}, Stable{"mu", kMuon, 0.105658F, 1},     Stable{"pi", kPion, 0.139570F, 1},
    Stable{"K", kKaon, 0.493677F, 1},     Stable{"p", kProton, 0.938272F, 1},    Stable{"d", kDeuteron, 1.875613F, 1},
    Stable{"t", kTriton, 2.808921F, 1},   Stable{"he3", kHelium3, 2.808392F, 2}, Stable{"he4", kHelium4, 3.727379F, 2},
};

}  // namespace fles
