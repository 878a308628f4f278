#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "io/flesnet/losses.hpp"
#include "io/flesnet/records.hpp"
#include "reco/exec/stopwatch.hpp"

namespace fles::io::flesnet {

/// Puts the timeslices of one input in order of time, with cores that do not overlap.
///
/// A timeslice behind a gap waits for the one that may be late. One whose time does not follow from its index is a
/// suspect until the next ones show whether it is wrong by itself, or the clock has jumped.
class TimesliceOrder {
 public:
  /// A gap is final once so much memory waits behind it. The input has every `stride`-th timeslice.
  explicit TimesliceOrder(std::uint64_t most_bytes, std::uint32_t stride = 1)
      : most_bytes_(most_bytes), stride_(stride) {}

  /// It must have its core.
  void add(Timeslice timeslice, Losses& losses);
  /// For a live input: stops waiting where that has lasted so long.
  void limit_waiting(double seconds, Losses& losses);
  /// No more will come.
  void finish(Losses& losses);
  /// The next one, if it is known which that is, or if the gap before it is to be final.
  [[nodiscard]] std::optional<Timeslice> take(bool ends_gap = false);

 private:
  struct Waiting {
    Timeslice timeslice;
    std::uint64_t bytes;
    Stopwatch since{};
  };
  /// What tells the time of any other index.
  struct Clock {
    std::uint64_t index;
    TimeRange core;

    [[nodiscard]] std::int64_t steps_to(const Timeslice& timeslice) const;
    /// The core that its index gives it, unless that is far away.
    [[nodiscard]] std::optional<TimeRange> expected_core(const Timeslice& timeslice) const;
    [[nodiscard]] bool agrees_with(const Timeslice& timeslice, TimeRange its_core) const;
  };

  [[nodiscard]] bool is_repeat(const Timeslice& timeslice);
  [[nodiscard]] TimeRange corrected_core(const Timeslice& timeslice) const;
  [[nodiscard]] bool is_free(TimeRange core) const;
  void judge(Waiting arrival, Losses& losses);
  /// For one after which the clock has gone on as before.
  void place_lone_suspect(Waiting suspect, Losses& losses);
  /// For the oldest, after which it has not.
  void decide(Losses& losses);
  [[nodiscard]] std::optional<TimeRange> core_of_first(const Timeslice& first) const;
  [[nodiscard]] std::optional<TimeRange> core_after_jump(const Timeslice& suspect);
  void hold(Waiting waiting, TimeRange core, Losses& losses);

  std::uint64_t most_bytes_;
  std::uint32_t stride_;
  std::uint64_t bytes_ = 0;
  std::optional<double> longest_wait_s_;
  bool finished_ = false;
  std::map<std::int64_t, Waiting> held_;  ///< By the start of the core.
  std::deque<Timeslice> timeless_;
  std::vector<Waiting> suspects_;
  std::optional<Clock> clock_;
  std::optional<Clock> last_taken_;
  std::int64_t offset_ns_ = 0;  ///< By which the input's clock has stepped back.
  std::set<std::uint64_t> digests_;
  std::deque<std::uint64_t> digests_by_age_;
};

}  // namespace fles::io::flesnet
