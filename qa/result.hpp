#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string_view>

#include "qa/list.hpp"
#include "qa/summary.hpp"
#include "qa/truth.hpp"
#include "reco/data/tracks.hpp"
#include "reco/data/variables.hpp"
#include "reco/menu.hpp"

namespace fles::qa {

/// The share of a track's hits that make it a particle's, and of an event's tracks that make it a collision's.
inline constexpr double kLeastPurity = 0.7;

/// The share of a ring's hits that make it a particle's.
inline constexpr double kLeastRingPurity = 0.6;

/// A name in the column `species`.
struct SpeciesName {
  std::string_view name;
  std::string_view plural;
  std::int64_t code;
};

/// In the order of the bits of Species.
inline constexpr std::array<SpeciesName, 9> kSpeciesNames{{{"e", "electrons", kElectronCode},
                                                           {"mu", "muons", kMuonCode},
                                                           {"pi", "pions", kPionCode},
                                                           {"k", "kaons", 321},
                                                           {"p", "protons", 2212},
                                                           {"d", "deuterons", 1'000'010'020},
                                                           {"t", "tritons", 1'000'010'030},
                                                           {"he3", "helium-3 nuclei", 1'000'020'030},
                                                           {"he4", "helium-4 nuclei", 1'000'020'040}}};

/// The hits that a track was given in one detector behind the tracker.
struct Attached {
  int hits = 0;
  int own = 0;  ///< Those of the track's particle.

  [[nodiscard]] bool is_wrong() const { return own < kLeastPurity * hits; }
};

/// A row of identities.csv.
struct FoundIdentity {
  std::uint32_t species = 0;
  std::array<Attached, 3> attached{};  ///< In the order of Detector.
  double trd_electron = 0;
  bool has_mass = false;
  double mass2 = 0, sigma_mass2 = 0;
  Index ring = kNobody;
  double ring_distance = 0, ring_electron = 0;

  [[nodiscard]] const Attached& in(Detector detector) const { return attached.at(static_cast<std::size_t>(detector)); }
};

struct FoundRing {
  double x = 0, y = 0, time = 0;
  double radius = 0, a = 0, b = 0, phi = 0;
  Index particle = kNobody;  ///< kNobody for a fake.
};

struct FoundTrack {
  std::string id{};
  List<Index> hits{};  ///< Each once, in order of z.
  Index event = kNobody;
  double z = 0;
  std::array<double, kParameters> state{}, sigma{};  ///< In the order of Parameter.
  double chi2 = 0;
  int ndf = 0;
  bool momentum_measured = true;
  bool counts = false;       ///< Whether it has hits on kLeastStations.
  Index particle = kNobody;  ///< kNobody for a ghost.
  FoundIdentity identity{};
};

struct FoundEvent {
  std::string id{};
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
  std::string id{};  ///< In a result of release 0.1.0, its row.
  Index event = kNobody;
  Index channel = kNobody;
  bool anti = false;
  double mass = 0;
  List<Index> particles{};  ///< Those of its tracks, sorted.
  Values values{};          ///< NaN for the variables that candidates.csv does not tell.
};

/// A result folder, matched to the truth.
struct Result {
  /// Throws FileError, also if the result is not whole or was not made from this set.
  Result(const std::filesystem::path& out, const Truth& truth);

  [[nodiscard]] bool has_own_ring(const FoundTrack& track) const {
    return track.particle != kNobody && track.identity.ring != kNobody &&
           rings[track.identity.ring].particle == track.particle;
  }

  std::filesystem::path folder;
  Summary summary;
  Menu menu;
  List<FoundTrack> tracks;
  List<FoundEvent> events;
  List<FoundDecay> candidates;
  List<bool> found;  ///< For each particle, whether a track that counts is its.

  bool identified = false;  ///< Whether it has the tables of the detectors behind the tracker.
  List<FoundRing> rings;
  List<bool> has_ring;  ///< For each particle, whether a ring is its.
};

/// A particle, and the longest of its tracks that count.
struct Tracked {
  const Particle* particle;
  const FoundTrack* track;
};

/// All particles that have such a track.
[[nodiscard]] List<Tracked> tracked_particles(const Truth& truth, const Result& result);

}  // namespace fles::qa
