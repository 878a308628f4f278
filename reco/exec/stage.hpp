#pragma once

#include <cstdint>

#include "reco/math/lanes.hpp"

// A stage is a struct of views with a call operator. A back end calls it for every work item, in any order:
//
//   stage(item)                    one item
//   stage(L{}, pack)               a pack of items, if the stage has `kInLanes`
//   stage(L{}, pack, out)          the same for a stage that makes a list, and has a member `list`
//   stage(L{}, group, shared, item)  one item for a group of threads, if the stage has `kGroupThreads`; see group.hpp
//
// A list holds the entries of item 0, then those of item 1, and so on. A CPU appends them; a GPU calls the stage
// once to count and once more to fill. Either way every list is the same, entry for entry, on all back ends. Such
// a stage may count something only where `Out::kFirstCall` holds, which is once for each item.
namespace fles {

#ifdef __CUDA_ARCH__
#define FLES_UNROLL_ON_GPU _Pragma("unroll 4")
#else
#define FLES_UNROLL_ON_GPU
#endif

/// The work items [*begin, *end). The bounds stay in the back end's memory, so the host never waits for a count.
struct Items {
  const int* begin;  ///< Null: zero.
  const int* end;    ///< Null: Launch::most_items, for a count that the host knows.
};

/// Columns of a list have this many entries to spare, for writes of whole packs and for one pack's overrun.
inline constexpr int kSpareEntries = 64;

struct List {
  int* offsets;  ///< Where each item's entries start, and after the last item the list's size. May be null.
  int* size;
  int capacity;  ///< A longer list stops the batch: all later stages get no items.
};

/// What a stage appends through.
template <bool kWrites, bool kIsFirstCall = true>
struct Appender {
  static constexpr bool kFirstCall = kIsFirstCall;

  int next;
  int capacity;
  int* offsets;

  /// Must come before the entries of each item, also if it has none.
  FLES_INLINE void begin(int item) const { began(item, next); }
  /// The same, told afterwards.
  FLES_INLINE void began(int item, int entry) const {
    if (kWrites && offsets != nullptr) offsets[item] = entry;
  }

  /// Adds `count` entries, which `write(first_entry)` fills. It may write a pack's width if `count` is less.
  template <class Write>
  FLES_INLINE void add(int count, Write&& write) {
    if (kWrites && next <= capacity - count) write(next);
    next = next <= capacity ? next + count : next;
  }
};

FLES_INLINE void prefetch([[maybe_unused]] const void* place) {
#ifndef __CUDA_ARCH__
  __builtin_prefetch(place);
#endif
}

// On a CPU, a batch belongs to one thread, so these are plain there.

/// Returns the old value.
FLES_INLINE int atomic_add(int* place, int value) {
#ifdef __CUDA_ARCH__
  return atomicAdd(place, value);
#else
  return (*place += value) - value;
#endif
}

/// The same for a counter whose old value does not matter.
template <class T>
FLES_INLINE void atomic_count(T* place, std::type_identity_t<T> value = 1) {
#ifdef __CUDA_ARCH__
  atomicAdd(reinterpret_cast<std::conditional_t<sizeof(T) == sizeof(unsigned), unsigned, unsigned long long>*>(place),
            value);
#else
  *place += value;
#endif
}

/// Returns the old value.
FLES_INLINE int atomic_exchange(int* place, int value) {
#ifdef __CUDA_ARCH__
  return atomicExch(place, value);
#else
  const int old = *place;
  *place = value;
  return old;
#endif
}

/// Puts `node` into a linked list, right behind `head`. Nothing changes if the two are one.
FLES_INLINE void atomic_insert_behind(int* next, int head, int node) {
#ifdef __CUDA_ARCH__
  if (node == head) return;
#endif
  next[node] = atomic_exchange(next + head, node);
}

/// Writes `value` if the place holds `expected`. Returns the old value.
FLES_INLINE int atomic_replace(int* place, int expected, int value) {
#ifdef __CUDA_ARCH__
  return atomicCAS(place, expected, value);
#else
  return *place == expected ? atomic_exchange(place, value) : *place;
#endif
}

/// Writes `value` if the place is `free`. Returns whether it now holds `value`.
FLES_INLINE bool atomic_claim(std::uint64_t* place, std::uint64_t free, std::uint64_t value) {
#ifdef __CUDA_ARCH__
  const std::uint64_t old = atomicCAS(reinterpret_cast<unsigned long long*>(place), free, value);
  return old == free || old == value;
#else
  // Whether it was free is as good as random, so that must not become a branch.
  *place ^= (free ^ value) & -static_cast<std::uint64_t>(*place == free);
  return *place == value;
#endif
}

template <class T>
FLES_INLINE void atomic_max(T* place, std::type_identity_t<T> value) {
#ifdef __CUDA_ARCH__
  atomicMax(reinterpret_cast<std::conditional_t<sizeof(T) == sizeof(unsigned), unsigned, unsigned long long>*>(place),
            value);
#else
  *place = larger(*place, value);
#endif
}

}  // namespace fles
