#pragma once

#include <limits>

#include "reco/exec/pair_list.hpp"

// The best of the rows that a search finds.
namespace fles {

/// The value of a row that will not do.
inline constexpr float kUnsuitable = std::numeric_limits<float>::infinity();

#if __CUDA_ARCH__ >= 800

/// The threads of a whole warp put their rows in one queue, and each rates every 32nd of those. Where there is no room
/// or no whole warp, they rate their own.
template <class Probe, class Find, class ValueOf>
__device__ __forceinline__ int least_in_warp(const Probe& probe, const Find& find, const ValueOf& value_of) {
  constexpr int kMostQueued = 256;
  struct Memory {
    std::array<int, kMostQueued> rows;
    std::array<std::uint8_t, kMostQueued> lanes;
    std::array<unsigned long long, kWarpThreads> least;  ///< By lane: the value above the row.
    int queued;
  };
  Memory& memory = shared_in_warp<Memory>();
  const int lane = lane_in_warp();
  memory.least[lane] = ~0ULL;
  const auto rate = [&](const Probe& of, int owner, int row) {
    const float value = value_of(of, row);
    // This is in the order of the values, with both zeros alike.
    const int bits = __float_as_int(value + 0.0F);
    const unsigned long long order = static_cast<unsigned>(bits ^ (bits >> 31 | 1 << 31));
    if (value < kUnsuitable) atomicMin(&memory.least[owner], order << 32 | row);
  };
  const bool shares = Team().is_whole_warp();
  if (shares) {
    if (lane == 0) memory.queued = 0;
    __syncwarp();
  }
  find([&](int /*lane*/, int first, unsigned bits) {
    int place = shares && bits != 0 ? atomicAdd(&memory.queued, count_bits(bits)) : kMostQueued;
    for_each_bit(bits, [&](int i) {
      if (place >= kMostQueued) return rate(probe, lane, first + i);
      memory.rows[place] = first + i;
      memory.lanes[place++] = static_cast<std::uint8_t>(lane);
    });
  });
  if (!shares) return static_cast<int>(memory.least[lane]);
  __syncwarp();
  const int queued = smaller(memory.queued, kMostQueued);
  for (int first = 0; first < queued; first += kWarpThreads) {
    const int place = smaller(first + lane, queued - 1);
    const int owner = memory.lanes[place];
    auto words = same_bytes<std::array<unsigned, sizeof(Probe) / sizeof(unsigned)>>(probe);
#pragma unroll
    for (std::size_t i = 0; i < words.size(); ++i) words[i] = __shfl_sync(kWholeWarp, words[i], owner);
    if (first + lane < queued) rate(same_bytes<Probe>(words), owner, memory.rows[place]);
  }
  __syncwarp();
  return static_cast<int>(memory.least[lane]);
}

#endif

/// For each lane, the row with the least `value_of(probe_of(lane), row)` and of equal ones the first, or else kNone.
/// `find` is as for take_found(). Another thread may rate a row, so all that this needs of the item must be in the
/// probe.
template <class L, class ProbeOf, class Find, class ValueOf>
FLES_INLINE typename L::Index least_found(const ProbeOf& probe_of, const Find& find, const ValueOf& value_of) {
#if __CUDA_ARCH__ >= 800
  return least_in_warp(probe_of(0), find, value_of);
#else
  auto best = typename L::Index{} + kNone;
  std::array<float, L::kWidth> least;
  L::store(least.data(), typename L::Real(kUnsuitable));
  take_found<L>(find, [&](int lane, int first, unsigned bits) {
    for_each_bit(bits, [&](int i) {
      const float value = value_of(probe_of(lane), first + i);
      L::set_lane(best, lane, value < least[lane] ? first + i : L::lane(best, lane));
      least[lane] = smaller(value, least[lane]);
    });
  });
  return best;
#endif
}

}  // namespace fles
