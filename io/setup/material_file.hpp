#pragma once

#include <filesystem>

#include "io/text/units.hpp"
#include "reco/detector/setup.hpp"

namespace fles::io {

/// Gives the stations that the table names their maps. Throws FileError.
void read_material_maps(const std::filesystem::path& path, Unit length, std::vector<Station>& stations);

}  // namespace fles::io
