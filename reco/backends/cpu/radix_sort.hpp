#pragma once

#include <cstddef>

#include "reco/exec/executor.hpp"

namespace fles {

/// Sorts the first `count` keys on the calling thread.
void radix_sort(const SortKeys& sort, std::size_t count);

}  // namespace fles
