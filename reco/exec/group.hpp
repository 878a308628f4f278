#pragma once

#include "reco/math/lanes.hpp"

// For a work item that is too long for one GPU thread, such as an iterative fit. Its stage names `kGroupThreads`, and a
// type `Shared` for a little memory that they have in common, whose values are undefined at the start of an item.
//
// All threads of the group run the whole stage. Outside the calls of Group they only read, so they agree on every
// local variable and branch. Inside those calls they write to memory, but to no local variable from outside.
namespace fles {

/// On a CPU, one thread does it all.
struct OneThread {
  static constexpr int kSize = 1;

  /// Calls `work(thread)` on each thread, between two barriers.
  template <class Work>
  FLES_INLINE static void phase(const Work& work) {
    work(0);
  }
};

template <class Threads>
struct Group {
  /// Calls `work(i)` for each `i` below `count`, in any order.
  template <class Work>
  FLES_INLINE void for_each(int count, const Work& work) const {
    Threads::phase([&](int thread) {
      for (int i = thread; i < count; i += Threads::kSize) work(i);
    });
  }

  /// The same in packs of the lanes `L`.
  template <class L, class Work>
  FLES_INLINE void for_each_pack(int count, const Work& work) const {
    Threads::phase([&](int thread) {
      for (int first = thread * L::kWidth; first < count; first += Threads::kSize * L::kWidth) {
        work(Pack{first, count - first < L::kWidth ? count - first : L::kWidth});
      }
    });
  }

  /// Calls `work(begin, end)` for a run of the numbers below `count` on each thread.
  template <class Work>
  FLES_INLINE void for_each_share(int count, const Work& work) const {
    const int share = (count + Threads::kSize - 1) / Threads::kSize;
    Threads::phase([&](int thread) { work(smaller(thread * share, count), smaller((thread + 1) * share, count)); });
  }

  template <class Work>
  FLES_INLINE void once(const Work& work) const {
    Threads::phase([&](int thread) {
      if (thread == 0) work();
    });
  }
};

}  // namespace fles
