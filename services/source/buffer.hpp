#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "io/slices/piece.hpp"
#include "reco/exec/stopwatch.hpp"
#include "scheduler/loss_log.hpp"
#include "scheduler/range_set.hpp"
#include "services/source/cells.hpp"

namespace fles::farm {

/// The pieces that a source keeps until their results are durable, and the times of those that it has lost.
class SourceBuffer {
 public:
  /// Beyond `most_bytes`, it loses what is added.
  explicit SourceBuffer(std::uint64_t most_bytes) : most_bytes_(most_bytes) {}

  /// The next rows in time, at least one.
  void add(std::shared_ptr<const io::Piece> piece);

  /// Notes that an unknown number of rows in the next range of time has been lost.
  void add_gap(TimeRange range);
  void add(const std::vector<Loss>& losses);

  /// Copies what has lain in a producer's buffer for so long.
  void end_loans(double seconds, io::BlockFiller& filler);

  /// Forgets these times, also when they are added later.
  void release(const std::vector<TimeRange>& unneeded);

  /// Lost ones too, and each loss counts as one.
  [[nodiscard]] std::uint64_t rows_from(std::int64_t ns) const;

  /// Describes the beginning of `range`: as much of it as fits a message.
  [[nodiscard]] scheduler::Announcement announce(TimeRange range, const Cells& cells) const;

  /// The data in a range, in at least one part, each with its owner. Nothing if some of them have been lost.
  [[nodiscard]] std::optional<std::vector<SliceInput>> cut_out(TimeRange range) const;

  [[nodiscard]] bool has_released(TimeRange range) const { return unneeded_.overlaps(range); }
  [[nodiscard]] const scheduler::RangeSet& released() const { return unneeded_; }

 private:
  struct Entry {
    TimeRange times;
    std::uint64_t rows;
    std::shared_ptr<const io::Piece> piece;  ///< Null if it is lost.
    Stopwatch age{};
  };

  std::uint64_t most_bytes_;
  std::uint64_t bytes_ = 0;
  std::deque<Entry> entries_;
  scheduler::RangeSet unneeded_;
  scheduler::LossLog losses_;
};

}  // namespace fles::farm
