#pragma once

#include <array>

#include "reco/math/lanes.hpp"

// A core cannot look past a mispredicted branch to the next pack, so it waits out every load and square root that leads
// up to one. A stage with `kInSteps` gets several packs at once on SIMD, and takes all through each step in turn. Their
// waits then overlap.
namespace fles {

template <class L>
inline constexpr int kPacksAtOnce = L::kWidth == 1 ? 1 : 8;

template <class S>
concept WorksInSteps = S::kInSteps;

/// Calls each `step(pack, work)` for all packs of `items` before the next. Each pack has a `Work` of its own.
template <class L, class Work, class... Step>
FLES_INLINE void in_steps(Pack items, const Step&... steps) {
  std::array<Work, kPacksAtOnce<L>> works;
  if constexpr (L::kWidth == 1) {
    (steps(items, works[0]), ...);
  } else {
    const auto for_all = [&](const auto& step) {
      Work* work = works.data();
      for (int done = 0; done < items.count; done += L::kWidth)
        step(Pack{items.first + done, smaller(items.count - done, L::kWidth)}, *work++);
    };
    (for_all(steps), ...);
  }
}

}  // namespace fles
