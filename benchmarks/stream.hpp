#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <vector>

#include "reco/data/digis.hpp"
#include "reco/data/hits.hpp"
#include "reco/detector/setup.hpp"

namespace fles::bench {

/// Hits in time order, and the number of collisions that made them.
struct Stream {
  Hits hits;
  double collisions = 0;
};

/// Makes streams of other lengths and rates from one recording. It cuts that at pauses into bursts, which are single
/// collisions unless they overlapped already.
class Recording {
 public:
  /// The hits must be valid for the setup. Throws std::invalid_argument without hits or collisions.
  Recording(const Setup& setup, const Hits& hits, std::int64_t collisions);

  [[nodiscard]] const Stream& stream() const { return stream_; }
  [[nodiscard]] std::size_t bursts() const { return burst_rows_.size() - 1; }
  [[nodiscard]] double hits_per_collision() const {
    return static_cast<double>(stream_.hits.size()) / stream_.collisions;
  }

  /// Whole copies, one after the other, with at least so many collisions.
  [[nodiscard]] Stream repeated(double collisions) const;
  /// The bursts of such copies at random times, with this mean rate of collisions.
  [[nodiscard]] Stream at_rate(double collisions, double rate_hz) const;
  /// Such copies in pieces of about `collisions` each, cut between bursts.
  [[nodiscard]] std::vector<Stream> in_batches(double collisions) const;

 private:
  [[nodiscard]] std::size_t copies_for(double collisions) const;
  /// Writes a burst of one copy from the row `first` on, with ids and clusters of that copy's own.
  void place(Hits& to, std::size_t first, std::size_t copy, std::size_t burst, std::int64_t delay_ns) const;
  void append(Hits& to, std::size_t copy, std::size_t burst, std::int64_t delay_ns) const;

  Stream stream_;                        ///< Starts at time zero; ids and clusters are below the number of hits.
  std::vector<std::size_t> burst_rows_;  ///< Where each begins, and where the last ends.
  std::int64_t period_ns_ = 0;
};

/// Whether there are digis, and flesnet's format can hold them all.
[[nodiscard]] bool fits_an_archive(const Digis& digis);

/// Writes whole copies of the digis of some `collisions`, one after the other, until there are at least `wanted`
/// collisions. Returns how many there are.
double write_copies(const Digis& digis, std::int64_t collisions, double wanted, const std::filesystem::path& archive,
                    const std::filesystem::path& mapping);

}  // namespace fles::bench
