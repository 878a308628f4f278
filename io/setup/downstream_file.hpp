#pragma once

#include <optional>
#include <vector>

#include "io/text/toml_table.hpp"
#include "io/text/units.hpp"
#include "reco/detector/downstream.hpp"

// The part of a setup file that describes the detectors behind the tracker.
namespace fles::io {

/// Nothing for a station of the tracker, and for an unknown name.
[[nodiscard]] std::optional<Detector> detector_of(const TomlTable& station);

[[nodiscard]] DownstreamLayer read_layer(const TomlTable& station, Detector detector, Unit length);
[[nodiscard]] std::vector<Absorber> read_absorbers(const TomlTable& root, Unit length);

}  // namespace fles::io
