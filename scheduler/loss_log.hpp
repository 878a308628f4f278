#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "reco/data/losses.hpp"
#include "scheduler/announcement.hpp"
#include "scheduler/range_set.hpp"
#include "scheduler/slice.hpp"

namespace fles::scheduler {

/// The losses that a source has met, kept like its data until their slices are durable. So they can be announced to
/// any number of schedulers, and are booked once.
class LossLog {
 public:
  void add(const std::vector<Loss>& losses);
  void forget(const RangeSet& unneeded);
  void forget_until(std::int64_t ns);

  /// How many begin at or after `ns`.
  [[nodiscard]] std::size_t count_from(std::int64_t ns) const;
  /// The end of as much of `range` as has few enough losses for one message.
  [[nodiscard]] std::int64_t end_of_announcement(TimeRange range) const;
  /// Adds the losses and marks of the announcement's time.
  void fill(Announcement& announcement) const;

 private:
  std::multimap<std::int64_t, Loss> by_begin_;
  std::set<std::int64_t> marks_;
};

}  // namespace fles::scheduler
