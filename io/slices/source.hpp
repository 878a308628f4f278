#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "reco/data/input_events.hpp"
#include "reco/data/losses.hpp"

namespace fles::io {

/// What a source has had to leave out, by name, such as "components_dropped".
using Losses = std::vector<std::pair<std::string, std::uint64_t>>;

enum class SourceState {
  kMore,
  kIdle,  ///< A live source had nothing within a tenth of a second. Ask again.
  kEnded,
};

/// A stream of Hits or Digis: a file, a publisher or the simulator.
template <class Table>
class Source {
 public:
  using State = SourceState;

  Source() = default;
  virtual ~Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  /// Appends the next piece, each row once and in order of time; digis in the order of sorted_by_time(). Only kMore
  /// comes with rows. A source that is damaged beyond repair gives all its whole records first, and then throws
  /// FileError.
  [[nodiscard]] virtual State read(Table& rows) = 0;
  /// No row before this is still to come.
  [[nodiscard]] virtual std::int64_t complete_until_ns() const = 0;
  /// So far. They go into the summary.
  [[nodiscard]] virtual Losses losses() const { return {}; }
  /// The times without whole data that have been found since the last call. Each is found before
  /// complete_until_ns() passes its start.
  [[nodiscard]] virtual std::vector<Loss> take_lost_time() { return {}; }
  /// The wall time spent on sorting so far.
  [[nodiscard]] virtual double sort_seconds() const { return 0; }
  /// Whether the input was out of order.
  [[nodiscard]] virtual bool is_sorting() const { return false; }
  /// If the input has events in place of times, those of a range that has been read.
  [[nodiscard]] virtual InputEvents input_events(TimeRange /*range*/) const { return {}; }
};

}  // namespace fles::io
