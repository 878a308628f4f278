#pragma once

#include "reco/data/stage.hpp"

namespace fles {

template <class S>
concept MakesList = requires(S stage) {
  stage.list;
};
template <class S>
concept WorksInLanes = S::kInLanes;

/// One stage on its items.
struct Launch {
  Items items;
  int most_items;  ///< A bound that the host knows, to size the launch.
  int* stop;       ///< Once this is not zero, stages get no items. A list that overflows sets it.
};

}  // namespace fles
