#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "reco/data/identities.hpp"
#include "reco/data/units.hpp"

namespace fles {

/// A particle that leaves a track.
struct Stable {
  std::string_view name;
  Species species;
  float mass;        ///< GeV
  float units;       ///< Of charge.
  std::int32_t pdg;  ///< Of the positive one.
};

inline constexpr std::array kStable{
    Stable{"e", kElectron, 0.000511F, 1, -11},
    Stable{"mu", kMuon, 0.105658F, 1, -13},
    Stable{"pi", kPion, kPionMass, 1, 211},
    Stable{"K", kKaon, kKaonMass, 1, 321},
    Stable{"p", kProton, kProtonMass, 1, 2212},
    Stable{"d", kDeuteron, kDeuteronMass, 1, 1'000'010'020},
    Stable{"t", kTriton, kTritonMass, 1, 1'000'010'030},
    Stable{"he3", kHelium3, kHelium3Mass, 2, 1'000'020'030},
    Stable{"he4", kHelium4, kHelium4Mass, 2, 1'000'020'040},
};

/// A particle that leaves no track, and is known by the momentum that a decay lacks.
struct Neutral {
  std::string_view name;
  float mass;  ///< GeV
  std::int32_t pdg, anti_pdg;
};

inline constexpr std::array kNeutrals{Neutral{"n", 0.939565F, 2112, -2112}, Neutral{"pi0", 0.134977F, 111, 111},
                                      Neutral{"nu", 0, 14, -14}};

}  // namespace fles
