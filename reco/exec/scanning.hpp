#pragma once

#include "reco/math/warp.hpp"

// Tests of runs of rows. The outcomes are handed on as the bits of words: bit `i` stands for the row `first + i`.
namespace fles {

inline constexpr int kWordBits = 32;

/// The lowest `count` bits, of up to a word.
FLES_INLINE unsigned low_bits(int count) { return static_cast<unsigned>((std::uint64_t{1} << count) - 1); }

/// A GPU thread tests an aligned chunk of rows at once, so that their loads overlap or become one.
inline constexpr int kChunkRows = 4;

FLES_INLINE int chunk_of(int row) { return static_cast<int>(static_cast<unsigned>(row) / kChunkRows); }

template <class Test>
FLES_INLINE unsigned test_chunk(int chunk, const Test& test) {
  unsigned bits = 0;
  FLES_UNROLL
  for (int i = 0; i < kChunkRows; ++i) bits |= (test(std::ptrdiff_t{chunk} * kChunkRows + i) ? 1U : 0U) << i;
  return bits;
}

/// For a column that starts at a multiple of 16 bytes. A test that reads through this costs a GPU one load a chunk.
FLES_INLINE const float* in_chunks(const float* column) {
  return static_cast<const float*>(__builtin_assume_aligned(column, kChunkRows * sizeof(float)));
}

/// Tests the rows [begin, end) and calls `take(first, bits)` for each word. `test(row)` gives the mask of the pack of
/// rows from there. Packs and chunks may reach beyond either end, but not below row 0.
template <class L, class Test, class Take>
FLES_INLINE void scan_rows(int begin, int end, const Test& test, const Take& take) {
  if constexpr (L::kWidth == 1) {
    while (begin < end) {
      const int first = chunk_of(begin) * kChunkRows;
      const int count = smaller(end - first, kWordBits);
      unsigned bits = 0;
      FLES_UNROLL_ON_GPU(1)
      for (int i = 0; i < count; i += kChunkRows) bits |= test_chunk(chunk_of(first + i), test) << i;
      take(begin, (bits & low_bits(count)) >> (begin - first));
      begin = first + kWordBits;
    }
  } else {
    // A pack costs less than a mispredicted branch, so one is tested even if there is no row.
    int first = begin;
    do {
      const int count = smaller(end - first, kWordBits);
      unsigned bits = L::bits(test(first));
      for (int i = L::kWidth; i < count; i += L::kWidth) bits |= L::bits(test(first + i)) << i;
      take(first, bits & low_bits(count));
      first += kWordBits;
    } while (first < end);
  }
}

#if __CUDA_ARCH__ >= 800

/// Those that hold any of the rows [begin, end).
struct Chunks {
  int first, count;

  __device__ Chunks(int begin, int end)
      : first(chunk_of(begin)), count(begin < end ? chunk_of(end - 1) + 1 - first : 0) {}
};

/// Lays the chunks of a whole warp end to end, and gives each thread every 32nd. There are `total` of them.
template <class Probe, class Test, class Take>
__device__ __forceinline__ void scan_rows_in_warp(int begin, int end, unsigned total, const Probe& probe,
                                                  const Test& test, const Take& take) {
  constexpr unsigned kChunksPerWord = kWordBits / kChunkRows;
  constexpr unsigned kChunksAtOnce = 8 * kWarpThreads;
  struct Memory {
    // By run that is not empty.
    std::array<Probe, kWarpThreads> probes;
    std::array<int, kWarpThreads> shifts;  ///< From the place of a chunk among all to the chunk.
    std::array<unsigned, kChunksAtOnce / kChunksPerWord + 1> words;
  };
  Memory& memory = shared_in_warp<Memory>();
  const unsigned lane = lane_in_warp();
  const unsigned up_to_lane = (2U << lane) - 1;
  const Chunks own(begin, end);
  const unsigned own_first = running_sum_in_warp(own.count) - own.count;
  const int own_shift = own.first - static_cast<int>(own_first);
  const int own_run = count_bits(__ballot_sync(kWholeWarp, begin < end) & up_to_lane) - 1;
  if (begin < end) {
    memory.probes[own_run] = probe;
    memory.shifts[own_run] = own_shift;
  }

  int last_run = kNone;
#pragma unroll 1
  for (unsigned first = 0; first < total; first += kWarpThreads) {
    __syncwarp();
    const unsigned ahead = own_first - first;
    const unsigned starts = __reduce_or_sync(kWholeWarp, begin < end && ahead < kWarpThreads ? 1U << ahead : 0);
    const int run = last_run + count_bits(starts & up_to_lane);
    last_run += count_bits(starts);
    const unsigned chunk = first + lane;
    const Probe other = memory.probes[run];
    unsigned word = test_chunk(memory.shifts[run] + static_cast<int>(smaller(chunk, total - 1)),
                               [&](std::ptrdiff_t row) { return test(other, row); })
                    << lane % kChunksPerWord * kChunkRows;
    for (unsigned step = 1; step < kChunksPerWord; step *= 2) word |= __shfl_xor_sync(kWholeWarp, word, step);
    if (lane % kChunksPerWord == 0) memory.words[chunk % kChunksAtOnce / kChunksPerWord] = word;

    const unsigned next = first + kWarpThreads;
    if (next < total && next % kChunksAtOnce != 0) continue;
    __syncwarp();
    for (const int done = smaller(end, (own_shift + static_cast<int>(next)) * kChunkRows); begin < done;) {
      const unsigned bit = static_cast<unsigned>(begin - own_shift * kChunkRows) % (kChunksAtOnce * kChunkRows);
      const int count = smaller(done - begin, kWordBits);
      take(begin,
           __funnelshift_r(memory.words[bit / kWordBits], memory.words[bit / kWordBits + 1], bit) & low_bits(count));
      begin += count;
    }
  }
  __syncwarp();
}

#endif

/// The same for runs whose lengths differ much between neighbouring items. Another thread of the `team` may do
/// `test(probe, row)`, so all that this needs of the item must be in `probe`.
template <class L, class Probe, class Test, class Take>
FLES_INLINE void scan_rows_in_team([[maybe_unused]] const Team& team, int begin, int end, const Probe& probe,
                                   const Test& test, const Take& take) {
#if __CUDA_ARCH__ >= 800
  if (team.is_whole_warp()) {
    const unsigned chunks = Chunks(begin, end).count;
    const unsigned total = __reduce_add_sync(kWholeWarp, chunks);
    // Sharing costs about as much as two more rounds.
    if (__reduce_max_sync(kWholeWarp, chunks) > total / kWarpThreads + 2)
      return scan_rows_in_warp(begin, end, total, probe, test, take);
  }
#endif
  scan_rows<L>(
      begin, end, [&](std::ptrdiff_t row) { return test(probe, row); }, take);
}

}  // namespace fles
