#pragma once

#include "reco/exec/scanning.hpp"
#include "reco/exec/stage.hpp"
#include "reco/math/packs.hpp"

// A list whose entries pair a work item with the partners that a search has found for it. Its stage names the list's
// columns by `columns()`, and appends in no other way. A GPU then need not search twice: it notes what the first call
// finds, and copies that into place.
namespace fles {

/// Calls `take(lane, first, bits)` for those of `find(add)`'s calls `add(lane, first, bits)` that have any bit. SIMD
/// collects them first, because whether a word is empty cannot be predicted.
template <class L, class Find, class Take>
FLES_INLINE void take_found(const Find& find, const Take& take) {
  if constexpr (L::kWidth == 1) {
    find([&](int lane, int first, unsigned bits) {
      if (bits != 0) take(lane, first, bits);
    });
  } else {
    struct alignas(16) Found {
      int lane, first;
      unsigned bits;
    };
    std::array<Found, 4 * L::kWidth> words;
    Found* end = words.data();
    const auto flush = [&] {
      for (const Found* word = words.data(); word != end; ++word) take(word->lane, word->first, word->bits);
      end = words.data();
    };
    find([&](int lane, int first, unsigned bits) {
      end->lane = lane;
      end->first = first;
      end->bits = bits;
      end += bits != 0 ? 1 : 0;
      if (end == words.data() + words.size()) [[unlikely]]
        flush();
    });
    flush();
  }
}

template <class Out>
concept NotesPartners = requires(Out out) {
  out.note(0, 0U);
};

struct PairColumns {
  int* inner;
  int* outer;  ///< The item.

  /// Pairs each item of a pack with what `find` adds for its lane, as for take_found(), in order of lane.
  template <class L, class Out, class Find>
  FLES_INLINE void append(Out& out, Pack pack, const Find& find) const {
    int entry = out.next;
    std::array<int, L::kWidth> counts{};
    take_found<L>(find, [&](int lane, int first, unsigned bits) {
      counts[lane] += count_bits(bits);
      if constexpr (NotesPartners<Out>) {
        out.note(first, bits);
      } else {
        out.add(count_bits(bits), [&](int place) { write<L>(place, first, bits, pack.first + lane); });
      }
    });
    FLES_UNROLL
    for (int lane = 0; lane < L::kWidth; ++lane) {
      out.began(pack.first + lane, entry);
      entry += counts[lane];
    }
  }

  /// For SIMD, to write too many is cheaper than a branch.
  template <class L>
  FLES_INLINE void write(int entry, int first, unsigned bits, int item) const {
    if constexpr (2 * L::kWidth == kWordBits) {
      const unsigned low = bits & kAllLanes<L>;
      L::store_set_bits(inner + entry, low, first);
      L::store_set_bits(inner + entry + count_bits(low), bits >> L::kWidth, first + L::kWidth);
      L::store(outer + entry, typename L::Index{} + item);
      if (count_bits(bits) > L::kWidth) [[unlikely]]
        L::store(outer + entry + L::kWidth, typename L::Index{} + item);
    } else {
      constexpr int kAtOnce = L::kWidth == 1 ? 1 : 2;  // There are rarely more.
      do {
        FLES_UNROLL
        for (int i = 0; i < kAtOnce; ++i, ++entry, bits &= bits - 1) {
          inner[entry] = first + lowest_bit(i == 0 ? bits : bits | 1U << 31);
          outer[entry] = item;
        }
      } while (bits != 0);
    }
  }
};

template <class S>
concept ListsPairs = requires(S stage) {
  stage.columns();
};

}  // namespace fles
