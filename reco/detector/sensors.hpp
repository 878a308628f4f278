#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "reco/data/time.hpp"
#include "reco/detector/modules.hpp"
#include "reco/math/matrix.hpp"
#include "reco/math/search.hpp"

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
  /// A hit's id is its bin of time and its rank in that. So long a bin keeps ids apart for 52 days within 63 bits.
  static constexpr int kIdBinNs = 128;
  static constexpr int kRankBits = 18;  ///< A bin has at most 2^kRankBits hits.

  [[nodiscard]] static constexpr std::int64_t id_bin_start(std::int64_t ns) { return ns & -std::int64_t{kIdBinNs}; }
  [[nodiscard]] static constexpr std::uint64_t hit_id(std::int64_t ns, std::uint64_t rank) {
    return static_cast<std::uint64_t>(ns) / kIdBinNs % (std::uint64_t{1} << (63 - kRankBits)) << kRankBits | rank;
  }
};

/// A module where it really is, with all that hit finding needs.
struct PlacedModule {
  int neighbour_ns, longest_ns, pairing_ns;
  float pitch, time_sigma;
  std::array<float, 2> slant;         ///< The tangents of the strips' angles.
  std::array<float, 2> place_offset;  ///< Takes a place along the strips' numbers to one on the centre line.
  float per_slant;                    ///< One over the difference of the slants.
  float most_apart;                   ///< How far the places of a front and a back cluster may differ if they cross.
  float counts_offset;                ///< Added to a digi's charge, this makes it proportional to the electrons.
  float kev_per_count;
  Vec3<float> centre;
  Mat2<float> axes;    ///< Takes local coordinates to the laboratory's x and y,
  Vec2<float> z_axes;  ///< and to its z.
  Vec2<float> design_centre;
  Mat2<float> design_axes;
  Vec2<float> hole_half_size;
  double time_offset, exact_pitch;
  std::int64_t frame_ns;
  Module design;

  [[nodiscard]] FLES_INLINE bool is_pixels() const { return design.columns != 0; }
  [[nodiscard]] FLES_INLINE float width() const { return kStripsPerSide * pitch; }
};

/// What clustering needs of one side of a strip module, as a record that lanes can gather.
template <class T>
struct alignas(kRecordAlignment<T>) StripSide {
  T neighbour_ns, longest_ns;
  T period;  ///< Strips this far apart are one. Only slanted ones go on from the other edge.
  T pitch, time_sigma, counts_offset, place_offset;
  T width;  ///< By which a place on slanted strips is taken back onto the sensor. Otherwise zero.

  /// The x + y * slant of a point that lies `strips` from the start of the strip 0.
  [[nodiscard]] FLES_INLINE T place_of(const T& strips) const {
    const T moved = (strips - kStripsPerSide / 2.0F) * pitch + place_offset;
    return moved - select(moved > width * 0.5F, width, select(moved < width * -0.5F, 0.0F - width, T(0.0F)));
  }
};

/// All that most digis need of their module, in few bytes.
struct ModuleEntry {
  std::uint32_t address = 0;
  int module = kNone;
  std::uint32_t channels = 0;
  bool is_pixels = false;
  int first_mask = 0, end_mask = 0;  ///< Its part of SensorsView::masked_channels.
};

struct SensorsView {
  const PlacedModule* modules;
  const StripSide<float>* sides;         ///< The front and the back of each.
  const ModuleEntry* entries;            ///< A hash table by address, with 2^entry_bits places.
  const std::uint32_t* masked_channels;  ///< Each module's in order.
  const int* first_module;               ///< By station.
  int entry_bits;

  [[nodiscard]] FLES_INLINE int place_of(std::uint32_t address) const {
    auto place = static_cast<int>((address * 0x9E3779B97F4A7C15) >> (64 - entry_bits));
    while (entries[place].address != address && entries[place].module != kNone)
      place = (place + 1) & ((1 << entry_bits) - 1);
    return place;
  }

  /// For an unknown address, an entry without channels.
  [[nodiscard]] FLES_INLINE const ModuleEntry& find(std::uint32_t address) const { return entries[place_of(address)]; }

  [[nodiscard]] FLES_INLINE bool is_masked(const ModuleEntry& entry, std::uint32_t channel) const {
    const int row =
        first_row_not(entry.first_mask, entry.end_mask, [&](int i) { return masked_channels[i] < channel; });
    return row < entry.end_mask && masked_channels[row] == channel;
  }
};

/// Owns the tables in the host's memory.
class Sensors {
 public:
  /// Throws SetupError, also if the hits would not suit their stations.
  explicit Sensors(const Setup& setup);

  [[nodiscard]] SensorsView view() const {
    return {modules.data(), sides.data(), entries.data(), masked_channels.data(), first_module.data(), entry_bits_};
  }
  /// How far from a hit the digis may lie that it is made of.
  [[nodiscard]] std::int64_t reach_ns() const { return reach_ns_; }
  /// The same for those on which its id depends.
  [[nodiscard]] std::int64_t halo_ns() const { return reach_ns_ + HitCuts::kIdBinNs; }
  /// The time of all digis on which the hits in `range` depend.
  [[nodiscard]] TimeRange digis_behind(TimeRange range) const {
    return {HitCuts::id_bin_start(range.begin_ns) - reach_ns_, range.end_ns + reach_ns_};
  }
  [[nodiscard]] bool has_pixels() const { return has_pixels_; }

  std::vector<PlacedModule> modules;
  std::vector<StripSide<float>> sides;
  std::vector<ModuleEntry> entries;
  std::vector<std::uint32_t> masked_channels;
  std::vector<int> first_module;

 private:
  int entry_bits_;
  std::int64_t reach_ns_ = 0;
  bool has_pixels_ = false;
};

}  // namespace fles
