#pragma once

#include "qa/truth.hpp"

namespace fles::qa {

/// The set's hits by the ids that they have in a result from digis. If that was made with another calibration, its hit
/// finder has given other ids, and each hit goes to the nearest. Throws FileError.
[[nodiscard]] RowIndex hits_by_result_id(const Truth& truth, const std::filesystem::path& result);

}  // namespace fles::qa
