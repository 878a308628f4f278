#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "reco/data/digis.hpp"
#include "reco/hit_finder.hpp"
#include "sim/fed_hit.hpp"
#include "sim/truth.hpp"

namespace fles::sim {

/// A digi with the particles that gave it a fair part of its charge.
struct FedDigi {
  Digi digi;
  std::vector<std::int64_t> particles{};
};

/// Appends a piece of the stream, whose first digi is the stream's row `first_row`.
void append_fed(const Digis& digis, std::uint64_t first_row, std::span<const DigiLink> links,
                std::vector<FedDigi>& fed);

/// Finds the hits of a stream of digis, and their truth.
class HitLinker {
 public:
  HitLinker(const Setup& setup, int threads);

  /// Takes the next digis, in order, and returns the hits that are now certain, in order of time and id.
  [[nodiscard]] std::vector<FedHit> add(std::vector<FedDigi> digis, std::int64_t complete_until_ns);
  [[nodiscard]] const DigiCounts& counts() const { return counts_; }
  /// By so much the hits lag behind the digis.
  [[nodiscard]] std::int64_t halo_ns() const { return finder_.halo_ns(); }

 private:
  [[nodiscard]] std::vector<FedHit> link(const Hits& hits, const Column<std::int64_t>& clusters) const;

  HitFinder finder_;
  std::vector<std::pair<std::uint32_t, std::uint8_t>> stations_;  ///< By address.
  std::vector<FedDigi> window_;
  std::int64_t done_ns_ = -kMaxTimeNs;
  DigiCounts counts_;
};

}  // namespace fles::sim
