#include "reco/backends/cpu/radix_sort.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <span>

namespace fles {

void radix_sort(const SortKeys& sort, std::size_t count) {
  // Beyond that, the places that a pass writes to no longer fit the cache.
  constexpr int kMostDigitBits = 12;
  const int bits = sort.end_bit - sort.low_bit;
  const int widest = std::clamp(static_cast<int>(std::bit_width(count)), 4, kMostDigitBits);
  const int passes = (bits + widest - 1) / widest;
  std::span from(sort.keys, count);
  std::span to(sort.sorted, count);
  std::array<std::uint32_t, 1U << kMostDigitBits> starts;
  for (int pass = 0; pass < passes; ++pass) {
    const int shift = sort.low_bit + bits * pass / passes;
    const std::size_t digits = std::size_t{1} << (sort.low_bit + bits * (pass + 1) / passes - shift);
    std::fill_n(starts.begin(), digits, 0);
    for (const std::uint64_t key : from) ++starts[key >> shift & (digits - 1)];
    std::exclusive_scan(starts.begin(), starts.begin() + digits, starts.begin(), 0U);
    for (const std::uint64_t key : from) to[starts[key >> shift & (digits - 1)]++] = key;
    std::swap(from, to);
  }
  if (from.data() != sort.sorted) std::ranges::copy(from, sort.sorted);
}

}  // namespace fles
