#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <vector>

#include "reco/data/tracks.hpp"
#include "reco/menu.hpp"
#include "reco/particles/variables.hpp"
#include "sim/qa/summary.hpp"
#include "sim/qa/truth.hpp"

namespace fles::qa {

/// The share of a track's hits that make it a particle's, and of an event's tracks that make it a collision's.
inline constexpr double kLeastPurity = 0.7;

struct FoundTrack {
  std::vector<Index> hits{};  ///< Each once, in order of z.
  Index event = kNobody;
  double z = 0;
  std::array<double, kParameters> state{}, sigma{};  ///< In the order of Parameter.
  double chi2 = 0;
  int ndf = 0;
  bool momentum_measured = true;
  bool counts = false;       ///< Whether it has hits on kLeastStations.
  Index particle = kNobody;  ///< kNobody for a ghost.
};

struct FoundEvent {
  std::array<double, 4> vertex{}, sigma{};  ///< x, y, z, t
  std::uint64_t triggers = 0;
  Values values{};
  /// Of its tracks that count and are no ghosts: how many there are, and the collision that gave most of them.
  std::size_t matched = 0;
  std::size_t from_leader = 0;
  Index leader = kNobody;

  [[nodiscard]] bool is_clean() const {
    return matched > 0 && static_cast<double>(from_leader) >= kLeastPurity * static_cast<double>(matched);
  }
};

struct FoundDecay {
  Index event = kNobody;
  Index channel = kNobody;
  bool anti = false;
  double mass = 0;
  std::vector<Index> particles{};  ///< Those of its tracks, sorted.
  Values values{};                 ///< NaN for the variables that candidates.csv does not tell.
};

/// A result folder, matched to the truth.
struct Result {
  /// Throws FileError, also if the result is not whole or was not made from this set.
  Result(const std::filesystem::path& out, const Truth& truth);

  std::filesystem::path folder;
  Summary summary;
  Menu menu;
  std::vector<FoundTrack> tracks;
  std::vector<FoundEvent> events;
  std::vector<FoundDecay> candidates;
  std::vector<bool> found;  ///< For each particle, whether a track that counts is its.
};

/// Whether FoundDecay::values has this variable.
[[nodiscard]] bool is_stored(Variable variable);

}  // namespace fles::qa
