#pragma once

#include <array>

#include "reco/detector/setup.hpp"

// What follows from a setup's target, stations and sensors together.
namespace fles {

/// Whether the layers behind the strips and pixels must serve as tracking stations, as those are too few.
[[nodiscard]] bool layers_join_tracker(const Setup& setup);

/// The setup as the tracker sees it: with those layers among its stations.
[[nodiscard]] Setup with_whole_tracker(Setup setup);

/// The rectangle in which a station may have hits.
[[nodiscard]] Area outline_of(const Setup& setup, std::size_t station);

/// The half widths of a rectangle around the z axis that holds that outline.
[[nodiscard]] std::array<double, 2> extent_of(const Setup& setup, std::size_t station);

/// From and to which z a plane and its sensors reach.
[[nodiscard]] std::array<double, 2> depth_of(const Setup& setup, std::size_t station);

/// Whether tracks can be searched along lines from the target. One that reaches a station is of no use for that.
[[nodiscard]] bool points_at_target(const Setup& setup);

/// The origin of the lines along which the finder searches: the target, or else a point so far upstream that they are
/// parallel to the z axis.
[[nodiscard]] std::array<double, 3> focus_of(const Setup& setup);

/// From where times of flight count: the target, or else the centre of the first station.
[[nodiscard]] std::array<double, 3> flight_origin_of(const Setup& setup);

/// Where tracks begin: at the target, or at the first station if that is earlier.
[[nodiscard]] double start_z_of(const Setup& setup);

}  // namespace fles
