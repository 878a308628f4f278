#pragma once

#include <array>
#include <vector>

#include "reco/data/events.hpp"

namespace fles::calib {

struct BeamSpot {
  std::size_t vertices = 0;
  std::array<double, 3> centre{}, width{};  ///< The widths are without the vertices' errors.
  std::array<double, 3> error{};            ///< Of either.
};

/// The first so many vertices of a run.
class VertexList {
 public:
  void add(const Events& found);
  /// From the third of them that has the most tracks, as those owe least to the setup's own beam spot.
  [[nodiscard]] BeamSpot beam_spot() const;

  std::vector<Event> events;
};

}  // namespace fles::calib
