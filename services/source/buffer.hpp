#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "proto/wire.pb.h"
#include "reco/data/time.hpp"
#include "scheduler/range_set.hpp"
#include "services/transport/socket.hpp"

namespace fles::farm {

/// The microslices of Hits or Digis that a source keeps until their results are durable, and the times of those that
/// it has lost.
template <class Table>
class SourceBuffer {
 public:
  /// Beyond `most_rows`, it loses what is added.
  explicit SourceBuffer(std::uint64_t most_rows) : most_rows_(most_rows) {}

  /// The next rows in time, at least one.
  void add(std::shared_ptr<const Table> rows);
  /// Notes that an unknown number of rows in the next range of time has been lost.
  void add_gap(TimeRange range);
  /// Forgets these times, also when they are added later.
  void release(const std::vector<TimeRange>& unneeded);

  /// Lost ones too.
  [[nodiscard]] std::uint64_t rows_from(std::int64_t ns) const;
  /// Describes the beginning of `range`: as much of it as fits a message.
  [[nodiscard]] proto::Announcement announce(TimeRange range, WindowGrid windows) const;
  /// The rows in a range, in at least one part. Nothing if some of them have been lost.
  [[nodiscard]] std::optional<std::vector<Payload>> cut_out(TimeRange range) const;
  [[nodiscard]] bool has_released(TimeRange range) const { return unneeded_.overlaps(range); }

 private:
  struct Microslice {
    TimeRange times;
    std::uint64_t size;
    std::shared_ptr<const Table> rows;  ///< Null if they are lost.
    proto::Digests digests{};
  };

  std::uint64_t most_rows_;
  std::uint64_t rows_ = 0;
  std::deque<Microslice> microslices_;
  scheduler::RangeSet unneeded_;
};

}  // namespace fles::farm
