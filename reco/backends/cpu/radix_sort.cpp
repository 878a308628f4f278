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
  using Starts = std::array<std::uint32_t, 1U << kMostDigitBits>;
  std::array<Starts, 2> starts;
  const auto shift_of = [&](int pass) { return sort.low_bit + bits * std::min(pass, passes) / passes; };
  const auto mask_of = [&](int pass) { return (std::size_t{1} << (shift_of(pass + 1) - shift_of(pass))) - 1; };
  if (passes > 0) {
    const std::size_t mask = mask_of(0);
    std::fill_n(starts[0].begin(), mask + 1, 0);
    for (const std::uint64_t key : from) ++starts[0][key >> sort.low_bit & mask];
  }
  for (int pass = 0; pass < passes; ++pass) {
    Starts& own = starts[pass % 2];
    Starts& next = starts[1 - pass % 2];
    const int shift = shift_of(pass);
    const std::size_t mask = mask_of(pass);
    std::exclusive_scan(own.begin(), own.begin() + mask + 1, own.begin(), 0U);
    // There are too many places for the processor to see where each goes on.
    const auto place = [&, out = to.data()](std::uint64_t key) {
      constexpr int kKeysPerLine = 8;
      std::uint64_t* const own_place = out + own[key >> shift & mask]++;
      __builtin_prefetch(own_place + kKeysPerLine, 1);
      *own_place = key;
    };
    if (pass + 1 == passes) {
      for (const std::uint64_t key : from) place(key);
    } else {
      // It also counts the next pass's digits, which spares reading the keys once more.
      const int next_shift = shift_of(pass + 1);
      const std::size_t next_mask = mask_of(pass + 1);
      std::fill_n(next.begin(), next_mask + 1, 0);
      for (const std::uint64_t key : from) {
        place(key);
        ++next[key >> next_shift & next_mask];
      }
    }
    std::swap(from, to);
  }
  if (from.data() != sort.sorted) std::ranges::copy(from, sort.sorted);
}

}  // namespace fles
