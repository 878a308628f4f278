#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>

#include "io/files/file_error.hpp"
#include "io/hits/hit_reader.hpp"
#include "io/hits/hit_sorter.hpp"
#include "reco/data/hits.hpp"
#include "reco/detector/setup.hpp"

namespace fles::io {

/// How a HitStream comes by its order.
enum class Ordering {
  kCheckFirst,  ///< Read the file once ahead, then stream it if it is in time order and sort it otherwise.
  kAssume,      ///< Stream at once and throw UnorderedHits on disorder: for callers that can start again.
  kSort,        ///< Read the whole file, and sort it on the disk.
};

class UnorderedHits : public FileError {
 public:
  explicit UnorderedHits(const std::filesystem::path& file) : FileError(file, "the hits are not in time order") {}
};

/// A file's hits on some stations, in order of `time_ns`. Its memory is bounded.
/// A fault in a row is found by the stream that has the row's station. Hits without times get them from their events,
/// which count as in order if their numbers never fall.
class HitStream {
 public:
  HitStream(const std::filesystem::path& path, const Setup& setup, Ordering ordering = Ordering::kCheckFirst,
            StationMask stations = kAllStations);

  /// The `time_ns` of the next hit, or nothing at the end. It lets a caller jump over gaps.
  [[nodiscard]] std::optional<std::int64_t> next_time();

  /// Appends the coming hits with `time_ns < end_ns`, at most `rows` of them, and returns how many.
  std::size_t read_before(std::int64_t end_ns, Hits& hits, std::size_t rows = std::numeric_limits<std::size_t>::max());

  [[nodiscard]] bool is_sorting() const { return sorter_.has_value(); }
  /// The wall time spent on sorting.
  [[nodiscard]] double sort_seconds() const { return sort_seconds_; }

  /// The numbers of the events in `range`, which the stream must have passed. Not in use if the file has times.
  [[nodiscard]] InputEvents input_events(TimeRange range) const;

 private:
  /// Reads on in a file without times, and moves the events that have ended to `pending_`.
  void read_events(const EventPacker& packer);
  /// Whether a hit is waiting in `pending_`, after reading on if none was.
  bool refill();

  std::filesystem::path path_;
  HitReader reader_;
  std::optional<HitSorter> sorter_;
  bool ended_ = false;
  Hits pending_;
  Hits open_event_;  ///< The hits of an event that may go on.
  std::size_t next_row_ = 0;
  std::int64_t latest_ns_ = std::numeric_limits<std::int64_t>::min();
  double sort_seconds_ = 0;
};

}  // namespace fles::io
