#pragma once

#include <array>

#include "reco/detector/setup.hpp"

// What a field map asks of the integration, and whether it covers the tracker. All is judged along straight lines from
// the target.
namespace fles {

/// The share of a step's bend by which it may be wrong; where the field is weak, of the mean bend between two stations.
inline constexpr double kFieldAccuracy = 0.002;

/// The field at `z` on the line `from` the target through `point`. Beside the map, it is that at the map's edge.
[[nodiscard]] std::array<double, 3> field_on_line(const FieldMap& map, const std::array<double, 3>& from,
                                                  const std::array<double, 3>& point, double z);

/// So many samples between two z show all that the map has.
[[nodiscard]] int samples_between(const FieldMap& map, double from, double to);

/// So many equal Runge-Kutta steps reach kFieldAccuracy.
[[nodiscard]] int steps_between(const Setup& setup, double from, double to);

/// The same from a station to the next, with none that bends a slow track by much.
[[nodiscard]] int steps_behind(const Setup& setup, std::size_t station);

/// Whether the field on the stations tells that between them well enough for the finder, and for a step over two gaps.
[[nodiscard]] bool is_field_smooth(const Setup& setup);

/// Throws SetupError if the map misses the tracker, or ends in strong field where tracks fly.
void check_field_covers_tracker(const Setup& setup);

}  // namespace fles
