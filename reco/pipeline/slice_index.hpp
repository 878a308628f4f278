#pragma once

#include <optional>
#include <vector>

#include "reco/data/slice_input.hpp"
#include "reco/detector/setup.hpp"

namespace fles {

/// Throws std::invalid_argument unless the digis have columns of one length.
void check_lengths(const DigisView& digis);

/// The same, and unless they have valid times in order.
void check_digis(const DigisView& digis, std::int64_t halo_ns);

/// Where in time a slice has its data, and so its work.
class SliceIndex {
 public:
  /// Data have a part in the windows within `reach_ns` of their times. The slice must outlive the index. Throws
  /// std::invalid_argument for a component that is out of order.
  SliceIndex(const SliceInput& slice, const Setup& setup, const WindowGrid& grid, std::int64_t reach_ns);

  /// The start of the first window from `from_ns` on in which any data have a part, if the slice has one that is
  /// not skipped.
  [[nodiscard]] std::optional<std::int64_t> next_work(std::int64_t from_ns) const;

  /// The end of a batch that starts there and has about so many hits. The rest of the slice then makes batches of the
  /// same size.
  [[nodiscard]] std::int64_t batch_end(std::int64_t begin_ns, std::size_t hits, std::int64_t longest_ns) const;

 private:
  struct Mark {
    std::int64_t ns;
    std::size_t hits;  ///< An estimate of those up to here.
  };

  /// Calls `visit(rows, time_of_row)` for each component.
  template <class Visit>
  void for_each_component(const Visit& visit) const;
  /// The first that ends after `ns`, or else one that begins at the end of the core.
  [[nodiscard]] TimeRange next_skipped(std::int64_t ns) const;
  [[nodiscard]] std::int64_t first_window_with_data(std::int64_t from_ns) const;
  [[nodiscard]] std::size_t hits_before(std::int64_t ns) const;
  [[nodiscard]] TimeRange window_at(std::int64_t ns) const { return grid_.core(grid_.window_at(ns)); }

  const SliceInput& slice_;
  WindowGrid grid_;
  std::int64_t reach_ns_;
  std::vector<TimeRange> skipped_;
  std::vector<Mark> marks_;
};

}  // namespace fles
