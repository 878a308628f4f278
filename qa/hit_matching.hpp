#pragma once

#include "qa/truth.hpp"

namespace fles::qa {

/// Whether a result was made with other clocks or an alignment. From digis it then has other hits than the set.
[[nodiscard]] bool is_calibrated_anew(const Truth& truth, const std::filesystem::path& result);

/// For the ids of such a result's hits, the nearest of the set's. Throws FileError.
[[nodiscard]] RowIndex nearest_hits(const Truth& truth, const std::filesystem::path& result);

}  // namespace fles::qa
