#pragma once

#include <filesystem>

#include "reco/menu.hpp"

namespace fles::io {

/// Sets `make` and `checksum`. The library is loaded, and need exist, only when `make` is first called: reading a menu
/// runs no foreign code.
void take_code_from(const std::filesystem::path& library, AnalysisSettings& analysis);

}  // namespace fles::io
