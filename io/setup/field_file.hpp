#pragma once

#include <filesystem>

#include "io/text/units.hpp"
#include "reco/detector/field_map.hpp"

namespace fles::io {

/// Reads a table of `x,y,z,bx,by,bz` with one row for each node of a regular grid, in any order. Throws FileError.
[[nodiscard]] FieldMap read_field_map(const std::filesystem::path& path, Unit length = {}, Unit field = {});

}  // namespace fles::io
