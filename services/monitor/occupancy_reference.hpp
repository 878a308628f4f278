#pragma once

#include <filesystem>

#include "proto/status.pb.h"

namespace fles::farm {

/// The samples of the run whose store files are in `folder`: from its start, and no more than a comparison needs.
/// Slices that lack a source, or have no track and so no beam, are left out. Throws FileError, also if there are too
/// few.
[[nodiscard]] proto::Occupancy read_reference(const std::filesystem::path& folder);

}  // namespace fles::farm
