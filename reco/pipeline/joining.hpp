#pragma once

#include "reco/data/slice_output.hpp"

// Each appends the result of later windows, and moves the places that it names in its lists.

namespace fles {

void append(Tracks& all, const Tracks& later);
void append(Events& all, const Events& later);
void append(Identities& all, const Identities& later);

/// For hits in order of time and id, or digis in the order of sorted_by_time(). Those that both have stay once.
void unite(Hits& all, const Hits& more);
void unite(Digis& all, const Digis& more);

/// Of consecutive cores.
[[nodiscard]] SliceOutput joined(std::span<SliceOutput* const> parts);

}  // namespace fles
