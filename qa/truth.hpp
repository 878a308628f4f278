#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <utility>

#include "qa/list.hpp"
#include "reco/data/hits.hpp"
#include "reco/detector/setup.hpp"

namespace fles::qa {

/// A place in one of the lists of Truth or Result, or kNobody.
using Index = std::int32_t;
inline constexpr Index kNobody = -1;

/// A findable particle has hits on so many stations in a row, and a track that counts has hits on as many.
inline constexpr int kLeastStations = 4;
inline constexpr double kLeastMomentum = 0.1;  ///< GeV, of a findable particle.
inline constexpr double kFastMomentum = 1;     ///< GeV
inline constexpr int kLeastRingHits = 7;       ///< Of a findable ring.

inline constexpr std::int64_t kElectronCode = 11;
inline constexpr std::int64_t kMuonCode = 13;
inline constexpr std::int64_t kPionCode = 211;

enum class Origin { kPrimary, kDecay, kOther };

using Triple = std::array<double, 3>;

struct Collision {
  std::array<double, 4> vertex{};  ///< x, y, z, t
  std::size_t findable = 0;
  std::size_t findable_primaries = 0;
  std::uint64_t id = 0;
};

struct Particle {
  std::uint64_t id = 0;
  Index collision = kNobody;
  Index parent = kNobody;
  std::int64_t pdg = 0;
  double charge = 0;
  Origin origin = Origin::kPrimary;
  Triple birth{}, momentum{};
  Triple entry{}, entry_momentum{};  ///< At its first sensor.
  double entry_time = 0;
  std::uint64_t stations = 0;  ///< A bit for each one of the tracker that has a hit of it.
  std::uint64_t layers = 0;    ///< The same for the stations behind the tracker.
  int ring_hits = 0;
  bool findable = false;  ///< In the tracker.
  bool embedded = false;

  [[nodiscard]] double p() const;
  /// Whether it is this particle or its antiparticle.
  [[nodiscard]] bool is(std::int64_t code) const { return pdg == code || pdg == -code; }
};

/// Finds rows by their ids.
class RowIndex {
 public:
  RowIndex() = default;
  /// Throws FileError if an id is repeated.
  RowIndex(std::span<const std::uint64_t> ids, const std::filesystem::path& file, const char* column);
  /// From ids and their rows.
  explicit RowIndex(List<std::pair<std::uint64_t, Index>> rows) : rows_(std::move(rows)) { std::ranges::sort(rows_); }

  [[nodiscard]] Index find(std::uint64_t id) const;

 private:
  List<std::pair<std::uint64_t, Index>> rows_;
};

/// A simulated set: its hits, and what made them. Times count from `epoch_ns`, so that a double holds them.
struct Truth {
  /// Throws FileError.
  explicit Truth(const std::filesystem::path& set);

  /// The particles that made a hit: none for a fake, several for a merged one.
  [[nodiscard]] std::span<const Index> owners_of(Index hit) const {
    return {owners_.data() + first_owner_[hit], owners_.data() + first_owner_[hit + 1]};
  }
  [[nodiscard]] double since_epoch(Time time) const { return static_cast<double>(time.ns - epoch_ns) + time.fraction; }
  [[nodiscard]] double time_of(Index hit) const { return since_epoch(hits[hit].time); }
  /// The hits by the names that the hit finder gave them in this result. Throws FileError.
  [[nodiscard]] RowIndex hits_by_finder_id(const std::filesystem::path& result) const;

  [[nodiscard]] bool is_in_tracker(Index hit) const { return hits[hit].station < setup.stations.size(); }
  /// These leave out masked layers.
  [[nodiscard]] bool is_in(Detector detector, Index hit) const {
    return (layers_of(detector) >> hits[hit].station & 1U) != 0;
  }
  [[nodiscard]] bool has(Detector detector) const { return layers_of(detector) != 0; }
  /// The layers that the particle hit; in the RICH, its hits.
  [[nodiscard]] int hits_in(Detector detector, const Particle& particle) const;
  /// So many of those make it findable there.
  [[nodiscard]] int least_hits(Detector detector) const;
  [[nodiscard]] bool is_findable_in(Detector detector, const Particle& particle) const {
    return hits_in(detector, particle) >= least_hits(detector);
  }
  /// A primary, or the product of a decay at the collision's vertex, such as a J/psi's.
  [[nodiscard]] bool is_prompt(const Particle& particle) const;

  std::filesystem::path folder;
  Setup setup;
  List<Hit> hits;
  std::size_t tracker_hits = 0;  ///< How many of them are not behind the tracker.
  RowIndex hits_by_id;
  std::int64_t epoch_ns = 0;
  /// If the hits have no times, the reader makes some up, and particles and collisions take those of their first hits.
  bool timed = true;
  List<Collision> collisions;
  List<Particle> particles;

 private:
  [[nodiscard]] std::uint64_t layers_of(Detector detector) const { return layers_[static_cast<std::size_t>(detector)]; }
  void read_hits();
  RowIndex read_collisions();
  RowIndex read_particles(const RowIndex& collisions_by_id);
  void read_owners(const RowIndex& particles_by_id);
  void mark_findable();
  void take_times_from_hits();

  std::array<std::uint64_t, kDetectorNames.size()> layers_{};
  List<Index> owners_;
  List<std::size_t> first_owner_;
};

/// The file of that name in the folder, plain or ending in .zst or .gz.
[[nodiscard]] std::optional<std::filesystem::path> find_table(const std::filesystem::path& folder, const char* name);

}  // namespace fles::qa
