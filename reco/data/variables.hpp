#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

#include "reco/math/lanes.hpp"

// What a menu can cut on. docs/reference/menu.md defines each.
namespace fles {

enum Variable : std::uint8_t {
  // Of a track, from the detectors behind the tracker.
  kMuchHits,
  kMuchShare,
  kMuchChi2,
  kTrdHits,
  kTrdElectron,
  kTofHits,
  kMass2,
  kRingElectron,
  // Of a track.
  kHits,
  kPixels,
  kDedx,
  kCharge,
  // Of a track or a candidate.
  kP,
  kPt,
  kChi2Ndf,
  kChi2Primary,
  kImpact,
  kOdds,
  // Of a candidate.
  kMass,
  kMassPull,
  kDecayLength,
  kDecaySignificance,
  kCtau,
  kDaughtersChi2Primary,
  kHoles,
  kOvershoot,
  kStationDistance,
  kQt,
  kCosTheta,
  kScore,
  kRapidity,
  kBdt,
  // Of an event.
  kTracks,
  kPrimaries,
  kVariables
};

/// The variables [first, end).
struct VariableRange {
  Variable first, end;
  std::string_view owner;
};
inline constexpr VariableRange kOfTrack{kMuchHits, kMass, "a track"};
inline constexpr VariableRange kOfCandidate{kP, kTracks, "a candidate"};
inline constexpr VariableRange kOfEvent{kTracks, kVariables, "an event"};

inline constexpr std::array<std::string_view, kVariables> kVariableNames{"much_hits",
                                                                         "much_share",
                                                                         "much_chi2",
                                                                         "trd_hits",
                                                                         "trd_electron",
                                                                         "tof_hits",
                                                                         "mass2",
                                                                         "ring_electron",
                                                                         "hits",
                                                                         "pixels",
                                                                         "dedx",
                                                                         "charge",
                                                                         "p",
                                                                         "pt",
                                                                         "chi2_ndf",
                                                                         "chi2_primary",
                                                                         "impact",
                                                                         "odds",
                                                                         "mass",
                                                                         "mass_pull",
                                                                         "decay_length",
                                                                         "decay_significance",
                                                                         "ctau",
                                                                         "daughters_chi2_primary",
                                                                         "holes",
                                                                         "overshoot",
                                                                         "station_distance",
                                                                         "qt",
                                                                         "cos_theta",
                                                                         "score",
                                                                         "rapidity",
                                                                         "bdt",
                                                                         "tracks",
                                                                         "primaries"};
static_assert(!kVariableNames.back().empty());

[[nodiscard]] constexpr std::string_view name_of(Variable variable) { return kVariableNames[variable]; }

/// The variables of a daughter, be it a track or a candidate.
inline constexpr VariableRange kOfDaughter{kOfTrack.first, kOfCandidate.end, "a daughter"};

/// A value that was not measured, or does not apply. It fails any cut.
inline constexpr float kUnmeasured = std::numeric_limits<float>::quiet_NaN();

using TrackValues = std::array<float, kOfTrack.end>;
using Values = std::array<float, kVariables>;

struct Bounds {
  Variable variable;
  float min, max;
};

/// How many cuts in a row the values pass, from the first.
template <class Cuts, class Floats>
[[nodiscard]] FLES_INLINE int cuts_passed(const Cuts& cuts, const Floats& values) {
  int passed = 0;
  for (const Bounds& cut : cuts) {
    if (!(values[cut.variable] >= cut.min && values[cut.variable] <= cut.max)) break;
    ++passed;
  }
  return passed;
}

template <class Cuts, class Floats>
[[nodiscard]] FLES_INLINE bool passes(const Cuts& cuts, const Floats& values) {
  return cuts_passed(cuts, values) == static_cast<int>(cuts.size());
}

}  // namespace fles
