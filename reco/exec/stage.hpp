#pragma once

#include <cstdint>

#include "reco/exec/prefetch.hpp"
#include "reco/math/lanes.hpp"

// A stage is a struct of views with a call operator. A back end calls it for every work item, in any order:
//
//   stage(item)                    one item
//   stage(L{}, pack)               a pack of items, if the stage has `kInLanes`
//   stage(L{}, pack, out)          the same for a stage that makes a list, and has a member `list`
//   stage(L{}, group, shared, item)  one item for a group of threads, if the stage has `kGroupThreads`; see group.hpp
//
// A stage may name `kMostRegisters`, so that a GPU runs more of its threads at once, and `kInSteps`: see steps.hpp.
//
// A list holds the entries of item 0, then those of item 1, and so on. A CPU appends them; a GPU calls the stage
// once to count and once more to fill. Either way every list is the same, entry for entry, on all back ends. Such
// a stage may count something only where `Out::kFirstCall` holds, which is once for each item. The second call comes
// only for the items that have entries.
namespace fles {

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

  /// The same for a pack, whose items have one entry where `bits` is set and otherwise none.
  template <class L>
  FLES_INLINE void begin(Pack pack, unsigned bits) const {
    if (kWrites && offsets != nullptr) L::store(offsets + pack.first, L::ranks(bits) + next);
  }

  /// Adds `count` entries, which `write(first_entry)` fills. It may write a pack's width if `count` is less.
  template <class Write>
  FLES_INLINE void add(int count, Write&& write) {
    if (kWrites && next <= capacity - count) write(next);
    next = next <= capacity ? next + count : next;
  }
};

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

/// Writes `value` if the place holds zero. Returns what it holds now.
FLES_INLINE int atomic_claim(int* place, int value) {
#ifdef __CUDA_ARCH__
  const int old = atomicCAS(place, 0, value);
  return old == 0 ? value : old;
#else
  // Whether it was free is as good as random, so that must not become a branch.
  return *place |= value & -static_cast<int>(*place == 0);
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

// These are for a place that many neighbouring items have in common. One thread of a warp then acts for all.

#ifdef __CUDA_ARCH__
__device__ inline unsigned threads_with(const void* place) {
  return __match_any_sync(__activemask(), static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(place)));
}
__device__ inline bool is_first_of(unsigned threads) { return lowest_bit(threads) == threadIdx.x % warpSize; }
#endif

FLES_INLINE void count_together(int* place) {
#ifdef __CUDA_ARCH__
  const unsigned threads = threads_with(place);
  if (is_first_of(threads)) atomicAdd(place, count_bits(threads));
#else
  ++*place;
#endif
}

/// Neither value may be negative.
FLES_INLINE void raise_together(float* place, float value) {
#if __CUDA_ARCH__ >= 800
  const unsigned threads = threads_with(place);
  const int most = __reduce_max_sync(threads, __float_as_int(value));
  if (is_first_of(threads)) atomicMax(reinterpret_cast<int*>(place), most);
#elif defined(__CUDA_ARCH__)
  atomicMax(reinterpret_cast<int*>(place), __float_as_int(value));
#else
  *place = larger(*place, value);
#endif
}

}  // namespace fles
