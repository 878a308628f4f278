#pragma once

#include <filesystem>
#include <vector>

#include "io/text/toml_table.hpp"
#include "io/text/units.hpp"
#include "reco/detector/setup.hpp"

namespace fles::io {

/// From a setup's [sensors]: the rows of its `table`, a file in `folder`, or else its `list`. Throws FileError.
[[nodiscard]] std::vector<SensorGeometry> read_sensors(const TomlTable& root, const std::filesystem::path& folder,
                                                       Unit length);

/// The table's key `strip_numbering`.
[[nodiscard]] StripNumbering read_strip_numbering(const TomlTable& table);

}  // namespace fles::io
