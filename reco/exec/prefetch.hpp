#pragma once

#include <cstddef>

#include "reco/math/lanes.hpp"

// Hints for a CPU, which may name any address. A GPU has other threads to run while one waits.
namespace fles {

FLES_INLINE void prefetch([[maybe_unused]] const void* place) {
#ifndef __CUDA_ARCH__
  __builtin_prefetch(place);
  asm volatile("");  // GCC would drop a loop that does nothing else.
#endif
}

/// For the rows that lanes will gather later.
template <class L, class... T>
FLES_INLINE void prefetch_rows([[maybe_unused]] const typename L::Index& rows, [[maybe_unused]] const T*... columns) {
  if constexpr (L::kWidth > 1) {
    FLES_UNROLL
    for (int lane = 0; lane < L::kWidth; ++lane) (prefetch(columns + L::lane(rows, lane)), ...);
  }
}

/// For a stage that runs through more columns at once than a core follows by itself.
template <class L, class... T>
FLES_INLINE void prefetch_columns([[maybe_unused]] int first, [[maybe_unused]] const T*... columns) {
  if constexpr (L::kWidth > 1) {
    constexpr std::size_t kAhead = 64, kLineBytes = 64;
    const auto fetch = [&](const auto* column) {
      const auto* const place = reinterpret_cast<const char*>(column + first + kAhead);
      for (std::size_t byte = 0; byte < L::kWidth * sizeof *column; byte += kLineBytes) prefetch(place + byte);
    };
    (fetch(columns), ...);
  }
}

}  // namespace fles
