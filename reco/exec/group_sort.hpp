#pragma once

#include "reco/exec/group.hpp"

namespace fles {

struct KeyedRow {
  double key;  ///< Not NaN.
  int row;
};

/// Writes the places [begin, end) of the merge of the ordered runs [low, middle) and [middle, high).
FLES_INLINE void merge_part(const KeyedRow* from, int low, int middle, int high, int begin, int end, KeyedRow* to) {
  // Bisects for where the left run stands once the places before `begin` are filled.
  int left = larger(low, begin - (high - middle));
  for (int most = smaller(begin, middle); left < most;) {
    const int guess = left + (most - left) / 2;
    if (from[middle + begin - guess - 1].key < from[guess].key) {
      most = guess;
    } else {
      left = guess + 1;
    }
  }
  int right = middle + begin - left;
  int place = begin;
  for (; place < end && left < middle && right < high; ++place) {
    const int takes_right = from[right].key < from[left].key ? 1 : 0;
    to[place] = from[left + ((right - left) & -takes_right)];  // A branch here would be mispredicted half of the time.
    right += takes_right;
    left += 1 - takes_right;
  }
  for (int rest = left < middle ? left : right; place < end; ++place) to[place] = from[rest++];
}

/// A stable merge sort by a Group. Returns the array that has the result, which is `values` or `spare`.
template <class G>
FLES_INLINE KeyedRow* sort_in_group(G group, KeyedRow* values, KeyedRow* spare, int count) {
  for (int run = 1; run < count; run *= 2) {
    group.for_each_share(count, [&](int begin, int end) {
      for (int low = begin / (2 * run) * (2 * run); begin < end; low += 2 * run) {
        const int high = smaller(low + 2 * run, count);
        merge_part(values, low, smaller(low + run, count), high, begin, smaller(high, end), spare);
        begin = high;
      }
    });
    KeyedRow* const merged = spare;
    spare = values;
    values = merged;
  }
  return values;
}

}  // namespace fles
