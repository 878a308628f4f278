#pragma once

#include <cstdint>

namespace fles {

/// What hit finding knows of its hits, and the tracker would otherwise have to look up: for each of a hit's two
/// clusters, the row of one hit that stands for it. Which that is may differ from run to run.
struct ClusterSharers {
  /// By row, with the front's in the lower half. Null if they are not known.
  const std::uint64_t* clusters = nullptr;
  const int* row_of_cluster = nullptr;
  int first_row = 0;  ///< What those call the first row.
};

}  // namespace fles
