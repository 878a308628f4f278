#pragma once

#include <array>
#include <vector>

#include "reco/hit_finder.hpp"
#include "reco/sts/crossings.hpp"

namespace fles {

/// A stretch of time whose hits one thread finds.
struct Chunk {
  TimeRange wanted;
  std::size_t begin, end;  ///< The rows of its digis, with the halo.
  struct Named {
    std::uint64_t id;
    std::uint32_t hit;
  };
  std::vector<RawHit> hits{};
  std::vector<Named> order{};  ///< Those that are kept, by time and id.
  DigiCounts counts{};
  /// The rows of the digis that are part of its hits, and their clusters. They are made only on demand.
  std::vector<std::pair<std::size_t, std::int64_t>> members{};
};

/// Sorts a chunk's digis by sensor side, and takes one module at a time, so that it works within the cache.
class ChunkFinder {
 public:
  explicit ChunkFinder(const Sensors& sensors) : sensors_(sensors) {}

  void run(const Digis& digis, TimeRange counted, bool with_members, Chunk& chunk);

 private:
  void sort_digis(const Digis& digis, Chunk& chunk);
  [[nodiscard]] std::span<const Signal> signals_of(int module, int side);
  void find_on_strips(int module, Chunk& chunk);
  [[nodiscard]] bool is_whole(const PlacedModule& module, const StripCluster& cluster, TimeRange wanted) const;
  void find_on_pixels(int module);
  void sort_hits(Chunk& chunk);

  const Sensors& sensors_;
  std::int64_t origin_ns_ = 0;
  TimeRange counted_{};
  bool with_members_ = false;
  Column<int> side_of_digi_;
  std::vector<std::uint32_t> side_ends_;
  Column<Signal> signals_;
  ClusterFinder cluster_finder_;
  std::array<Column<StripCluster>, 2> strip_clusters_;
  std::vector<PixelCluster> pixel_clusters_;
  HitMaker maker_;
  Column<std::uint64_t> order_, sorted_;
  /// A row of the chunk, and its pixel hit's place in `maker_`.
  std::vector<std::pair<std::uint32_t, std::size_t>> pixel_members_;
  std::vector<std::pair<std::uint32_t, std::int64_t>> strip_members_;
};

}  // namespace fles
