#pragma once

#include "reco/data/slice_input.hpp"
#include "reco/detector/mapping.hpp"

namespace fles::farm {

/// What is set aside of a slice that has failed.
struct SliceTables {
  /// Only raw words need the mapping.
  SliceTables(const SliceInput& slice, const Mapping& mapping);

  Hits hits;
  Digis digis;
};

}  // namespace fles::farm
