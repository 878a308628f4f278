#pragma once

#include <cstddef>
#include <cstdint>

#include "scheduler/range_set.hpp"
#include "scheduler/slice.hpp"

namespace fles::scheduler {

/// Which time has been settled. The record of each single slice is in the stores' files.
class Ledger {
 public:
  /// Enters a slice as done, and returns the unbroken stretch of settled time around it. Throws on a second entry.
  TimeRange settle(const Slice& slice) {
    const TimeRange stretch = settled_.insert(slice.span());
    ++slices_done_;
    hits_done_ += slice.hits;
    return stretch;
  }

  /// Whether any of the slice's time has been settled.
  [[nodiscard]] bool holds(const Slice& slice) const { return settled_.overlaps(slice.span()); }
  [[nodiscard]] std::uint64_t slices_done() const { return slices_done_; }
  [[nodiscard]] std::uint64_t hits_done() const { return hits_done_; }
  [[nodiscard]] std::size_t stretches() const { return settled_.ranges(); }

 private:
  RangeSet settled_;
  std::uint64_t slices_done_ = 0;
  std::uint64_t hits_done_ = 0;
};

}  // namespace fles::scheduler
