#pragma once

#include <array>
#include <vector>

#include "reco/detector/model.hpp"

// What a DetectorModel is made with, for the tables of other parts.
namespace fles {

/// The logarithm from square roots, which every C library rounds alike; std::log is not held to that.
[[nodiscard]] double portable_log(double value);

/// Highland's formula, squared, at 1 GeV and the speed of light.
[[nodiscard]] double scattering_variance(double radiation_lengths);

/// Appends the field on the plane at `z` to `nodes`.
[[nodiscard]] FieldPlane<float> tabulate_field(std::vector<FieldNode<float>>& nodes, const FieldMap& map, double z,
                                               const std::array<double, 2>& half_size);

}  // namespace fles
