#pragma once

#include <cstdint>

#include "reco/math/lanes.hpp"

// A stage is a struct of views with a call operator. A back end calls it for every work item, in any order:
//
//   stage(item)                    one item
//   stage(L{}, pack)               a pack of items, if the stage has `kInLanes`
//   stage(L{}, pack, out)          the same for a stage that makes a list, and has a member `list`
//
// A list holds the entries of item 0, then those of item 1, and so on. A CPU appends them; a GPU calls the stage
// once to count and once more to fill. Either way every list is the same, entry for entry, on all back ends.
namespace fles {

/// The work items [*begin, *end). The bounds stay in the back end's memory, so the host never waits for a count.
struct Items {
  const int* begin;  ///< Null: zero.
  const int* end;
};

/// Columns of a list have this many entries to spare, for writes of whole packs and for one pack's overrun.
inline constexpr int kSpareEntries = 64;

struct List {
  int* offsets;  ///< Where each item's entries start, and after the last item the list's size. May be null.
  int* size;
  int capacity;  ///< A longer list stops the batch: all later stages get no items.
};

/// What a stage appends through.
template <bool kWrites>
struct Appender {
  int next;
  int capacity;
  int* offsets;

  /// Must come before the entries of each item, also if it has none.
  FLES_INLINE void begin(int item) const {
    if (kWrites && offsets != nullptr) offsets[item] = next;
  }

  /// Adds `count` entries, which `write(first_entry)` fills. It may write a pack's width if `count` is less.
  template <class Write>
  FLES_INLINE void add(int count, Write&& write) {
    if (kWrites && next <= capacity - count) write(next);
    next = next <= capacity ? next + count : next;
  }
};

#ifdef __CUDA_ARCH__
/// These return the old value.
FLES_INLINE int atomic_add(int* place, int value) { return atomicAdd(place, value); }
FLES_INLINE int atomic_exchange_if(int* place, int expected, int value) { return atomicCAS(place, expected, value); }
FLES_INLINE void atomic_max(std::uint64_t* place, std::uint64_t value) {
  atomicMax(reinterpret_cast<unsigned long long*>(place), static_cast<unsigned long long>(value));
}
#else
// On a CPU, a batch belongs to one thread.
FLES_INLINE int atomic_add(int* place, int value) { return (*place += value) - value; }
FLES_INLINE int atomic_exchange_if(int* place, int expected, int value) {
  const int old = *place;
  *place = old == expected ? value : old;
  return old;
}
FLES_INLINE void atomic_max(std::uint64_t* place, std::uint64_t value) { *place = *place > value ? *place : value; }
#endif

}  // namespace fles
