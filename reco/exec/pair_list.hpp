#pragma once

#include "reco/exec/stage.hpp"

// A list whose entries pair a work item with the partners that a search has found for it. Its stage names the list's
// columns by `columns()`, and appends in no other way. A GPU then need not search twice: it notes what the first call
// finds, and copies that into place.
namespace fles {

template <class Out>
concept NotesPartners = requires(Out out) {
  out.note(0, 0U);
};

struct PairColumns {
  int* inner;
  int* outer;  ///< The item.

  /// Pairs the item with `first + i` for each set bit `i`.
  template <class L, class Out>
  FLES_INLINE void append(Out& out, int first, unsigned bits, int item) const {
    if (L::kWidth == 1 && bits == 0) return;
    if constexpr (NotesPartners<Out>) {
      out.note(first, bits);
    } else {
      out.add(count_bits(bits), [&](int entry) { write<L::kWidth == 1 ? 1 : 2>(entry, first, bits, item); });
    }
  }

  /// The same for no more bits than lanes.
  template <class L, class Out>
  FLES_INLINE void append_pack(Out& out, int first, unsigned bits, int item) const {
    if constexpr (L::kWidth == 1) {
      append<L>(out, first, bits, item);
    } else {
      out.add(count_bits(bits), [&](int entry) {
        L::store_set_bits(inner + entry, bits, first);
        for (int lane = 0; lane < L::kWidth; ++lane) outer[entry + lane] = item;
      });
    }
  }

  /// There are rarely more than two, and for SIMD to write one or two too many is cheaper than a branch.
  template <int kAtOnce>
  FLES_INLINE void write(int entry, int first, unsigned bits, int item) const {
    do {
      FLES_UNROLL
      for (int i = 0; i < kAtOnce; ++i, ++entry, bits &= bits - 1) {
        inner[entry] = first + lowest_bit(bits | 1U << 31);
        outer[entry] = item;
      }
    } while (bits != 0);
  }
};

template <class S>
concept ListsPairs = requires(S stage) {
  stage.columns();
};

}  // namespace fles
