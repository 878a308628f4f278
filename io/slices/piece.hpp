#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "io/slices/epochs.hpp"

namespace fles::io {

/// All that an input has of some stretch of time. Each raw word, digi and hit is a row. It never changes, so slices
/// refer to it without a copy.
class Piece {
 public:
  /// Each table is in order of time.
  Piece(Epochs raw, std::shared_ptr<const Digis> digis, std::shared_ptr<const Hits> hits);

  /// Copies the digis and hits into blocks.
  void move_to(BlockFiller& filler);

  [[nodiscard]] bool borrows() const { return raw_.borrows(); }
  /// The same with a copy of the words that lie in a producer's buffer.
  [[nodiscard]] std::shared_ptr<const Piece> without_loans(BlockFiller& filler) const;

  [[nodiscard]] std::uint64_t rows() const { return raw_.words + digis_.size() + hits_.size(); }
  [[nodiscard]] std::uint64_t rows_from(std::int64_t ns) const;
  [[nodiscard]] std::uint64_t bytes() const;

  /// From the first row to just behind the last, for a piece that has any. A word has the time of its epoch.
  [[nodiscard]] TimeRange times() const;

  /// Calls `count(ns, rows)` for each window with rows in `range`, in order. `ns` is the time of the first.
  void count_windows(TimeRange range, const WindowGrid& grid,
                     const std::function<void(std::int64_t, std::uint64_t)>& count) const;

  /// The same for groups of windows, with the times from the first row to just behind the last. A group ends at
  /// `end_of()` its first row.
  void count_groups(TimeRange range, const std::function<std::int64_t(std::int64_t)>& end_of,
                    const std::function<void(TimeRange, std::uint64_t)>& count) const;

  /// Adds the components that have rows in `range`.
  void add_components(TimeRange range, SliceInput& slice) const;

 private:
  [[nodiscard]] std::array<std::span<const std::int64_t>, 3> time_columns() const {
    return {raw_.time_ns, digis_.time_ns, hits_.time_ns};
  }

  Epochs raw_;                               ///< Its blocks may hold the others too.
  std::vector<std::uint64_t> words_before_;  ///< For each epoch, and for the end.
  std::shared_ptr<const Digis> own_digis_;
  std::shared_ptr<const Hits> own_hits_;
  DigisView digis_{};
  HitsView hits_{};
};

}  // namespace fles::io
