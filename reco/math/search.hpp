#pragma once

#include "reco/math/lanes.hpp"

// Searches in rows of which all that are "before" come first. Each returns the first of [begin, end) that is not.

namespace fles {

template <class Row, class IsBefore>
FLES_INLINE Row first_row_not(Row begin, Row end, const IsBefore& is_before) {
  while (begin < end) {
    const Row middle = begin + (end - begin) / 2;
    if (is_before(middle)) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return begin;
}

/// For an answer near `begin`.
template <class Row, class IsBefore>
FLES_INLINE Row gallop_forward(Row begin, Row end, const IsBefore& is_before) {
  Row stride = 1;
  for (; stride <= end - begin && is_before(begin + stride - 1); stride *= 2) begin += stride;
  return first_row_not(begin, begin + smaller(stride - 1, end - begin), is_before);
}

/// For an answer near `end`.
template <class Row, class IsBefore>
FLES_INLINE Row gallop_back(Row begin, Row end, const IsBefore& is_before) {
  Row stride = 1;
  for (; stride <= end - begin && !is_before(end - stride); stride *= 2) end -= stride;
  return first_row_not(end - smaller(stride - 1, end - begin), end, is_before);
}

}  // namespace fles
