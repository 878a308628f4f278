#pragma once

#include <array>
#include <cstdint>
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

[[nodiscard]] std::string_view name_of(Variable variable);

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
