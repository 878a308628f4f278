#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "reco/detector/modules.hpp"
#include "reco/math/matrix.hpp"

namespace fles {

/// The cuts of hit finding, in standard deviations of one digi's time unless they say otherwise.
struct HitCuts {
  static constexpr double kNeighbourSigmas = 4.5;  ///< Between neighbouring strips of a cluster.
  static constexpr double kLongestCluster = 12;    ///< A cluster that lasts longer is hot.
  /// Between a front and a back cluster, in standard deviations of that difference.
  static constexpr float kPairingSigmas = 4;
  static constexpr float kEdgePitches = 1;   ///< By how much two clusters may miss crossing on the sensor.
  static constexpr float kHoleSigmas = 3;    ///< By how many of its errors a hit may lie in the beam's hole.
  static constexpr int kMostPartners = 128;  ///< Of one front cluster.
  static constexpr int kRankBits = 18;       ///< A nanosecond has at most 2^kRankBits hits.
};

/// A module where it really is, with all that hit finding needs.
struct PlacedModule {
  Module design;
  Vec3<float> centre;
  Vec2<float> turn;  ///< The cosine and sine of its rotation.
  double time_offset, exact_pitch;
  float pitch, time_sigma;
  std::int64_t frame_ns;
  std::array<float, 2> slant;  ///< The tangents of the strips' angles.
  float per_slant;             ///< One over their difference.
  float most_apart;            ///< How far the places of a front and a back cluster may differ if they cross.
  float counts_offset;         ///< Added to a digi's charge, this makes it proportional to the electrons.
  Vec2<float> hole_half_size;
  int neighbour_ns, longest_ns;
  std::vector<std::uint32_t> masked;  ///< In order.

  [[nodiscard]] bool is_pixels() const { return design.columns != 0; }
};

class Sensors {
 public:
  /// Throws SetupError, also if the hits would not suit their stations.
  explicit Sensors(const Setup& setup);

  [[nodiscard]] const std::vector<PlacedModule>& modules() const { return modules_; }
  [[nodiscard]] std::int64_t halo_ns() const { return halo_ns_; }

  /// All that most digis need of their module, in few bytes.
  struct Entry {
    std::uint32_t address = 0;
    int module = kNone;  ///< An index into modules().
    std::uint32_t channels = 0;
    bool is_pixels = false, has_masks = false;
  };
  /// For an unknown address, an entry without channels.
  [[nodiscard]] const Entry& find(std::uint32_t address) const { return table_[place_of(address)]; }

 private:
  [[nodiscard]] std::size_t place_of(std::uint32_t address) const {
    std::size_t place = (address * 0x9E3779B97F4A7C15) >> shift_;
    while (table_[place].address != address && table_[place].module != kNone) place = (place + 1) & (table_.size() - 1);
    return place;
  }

  std::vector<PlacedModule> modules_;
  std::vector<Entry> table_;
  unsigned shift_;
  std::int64_t halo_ns_ = 0;
};

}  // namespace fles
