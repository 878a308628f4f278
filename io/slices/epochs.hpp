#pragma once

#include <cstdint>
#include <vector>

#include "io/slices/blocks.hpp"
#include "reco/data/slice_input.hpp"

namespace fles::io {

/// Raw words of any links in order of time, as a table for Source and Feed.
struct Epochs {
  std::vector<std::int64_t> time_ns;  ///< Those of `rows`.
  std::vector<EpochWords> rows;
  std::vector<DataBlock> blocks;  ///< Those that the rows point into.
  std::uint64_t words = 0;

  [[nodiscard]] std::size_t size() const { return rows.size(); }
  [[nodiscard]] bool empty() const { return rows.empty(); }

  /// Appends the rows [begin, end) of another table, and shares the blocks that they need.
  void append(const Epochs& other, std::size_t begin, std::size_t end);
  void clear();

  /// Whether any words lie in a producer's buffer.
  [[nodiscard]] bool borrows() const;
  void copy_borrowed(BlockFiller& filler);
};

}  // namespace fles::io
