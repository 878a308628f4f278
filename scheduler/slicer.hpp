#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "scheduler/announcement.hpp"
#include "scheduler/ledger.hpp"
#include "scheduler/plan.hpp"
#include "scheduler/range_set.hpp"
#include "scheduler/skipped_time.hpp"
#include "scheduler/slice.hpp"

namespace fles::scheduler {

/// Cuts time into slices, from the sources' counts of hits. Where the cuts fall does not depend on the order in
/// which the sources speak.
///
/// With a length, cuts fall on its multiples, rounded up to whole windows. Without, they follow the hits, and the
/// starts of timeslices that are announced. A digi can make a hit up to its halo away, so the slices also cover the
/// windows that are so near to one.
class Slicer {
 public:
  /// It leaves out what is `settled`, and cuts each hole between those stretches into as many slices as it lacks.
  explicit Slicer(const Plan& plan, const std::vector<Stretch>& settled = {});

  /// False, and no change, unless it begins where the source's last one has ended. Throws std::invalid_argument, and
  /// changes nothing, if it makes no sense.
  bool announce(std::size_t source, const Announcement& announcement);
  /// Slices no longer wait for these sources, and name those that they go without.
  void excuse(Sources sources);
  [[nodiscard]] const Sources& excused() const { return excused_; }
  /// The earliest time that may still become a border.
  [[nodiscard]] std::int64_t first_free_ns() const;
  /// As one of Plan::borders_ns.
  void add_border(std::int64_t ns) { borders_.insert(grid_.window_at(ns)); }
  /// Ends the run early: after the slices that are begun, or `with_backlog` after all that has been announced.
  void end(bool with_backlog);

  /// The same at the end_window() of an earlier slicer.
  void end_at(std::int64_t window);
  /// The first window that no slice may take.
  [[nodiscard]] std::int64_t end_window() const { return end_; }
  /// Lets the next cut() end the growing slice where it is.
  void close_early();

  /// The next slice, once every source has announced all of its core and halo. Without a fixed length, it ends with
  /// the window that brings it to `target_hits`.
  [[nodiscard]] std::optional<Slice> cut(std::uint64_t target_hits);
  /// Whether no slice is left to cut.
  [[nodiscard]] bool exhausted() const;

  [[nodiscard]] std::int64_t announced_until_ns(std::size_t source) const { return until_ns_[source]; }
  /// The earliest of those among the sources that are not excused.
  [[nodiscard]] std::int64_t complete_until_ns() const { return complete_until_ns_; }
  /// All earlier hits are in slices, including the one that is still growing.
  [[nodiscard]] std::int64_t cut_until_ns() const { return cut_until_ns_; }
  /// The most hits that any source has announced beyond that.
  [[nodiscard]] std::uint64_t backlog_hits() const;

 private:
  struct Source {
    std::deque<WindowCount> counts;
    std::uint64_t backlog = 0;
    std::int64_t passed_until = kStartOfTime;  ///< The window after the last one of the counts that are gone.
  };

  void check(const Announcement& announcement) const;
  void find_complete_time();
  /// The first window that a slice with this one may not take. A hole that ends at `hole_end` has `left` slices.
  [[nodiscard]] std::int64_t limit_after(std::int64_t window, std::uint64_t left, std::int64_t hole_end) const;
  [[nodiscard]] bool may_cut_freely(std::int64_t window, std::uint64_t left, std::int64_t hole_end) const;
  [[nodiscard]] Slice finish_slice();
  [[nodiscard]] Sources sources_with_hits(TimeRange core) const;
  /// The largest number if there is none.
  [[nodiscard]] std::int64_t next_counted_window() const;
  [[nodiscard]] std::int64_t first_incomplete_window() const;
  [[nodiscard]] std::optional<std::int64_t> next_window() const;
  [[nodiscard]] bool is_growing() const { return growing_.core.begin_ns < growing_.core.end_ns; }
  void grow_by(std::int64_t window, std::int64_t end);
  void add_loss(Loss loss);
  /// Books the time ahead of a window as not offered, if the input must have been off then.
  void judge_silence(std::int64_t window, std::uint64_t hits);
  /// Leaves the slice the losses of its span, and keeps what lies beyond.
  void settle_losses(Slice& slice);
  /// Moves the cut to `window`, and returns the hits that it has passed.
  std::uint64_t pass_until(std::int64_t window);
  std::uint64_t pass_counts(Source& source);
  void skip_settled();

  WindowGrid grid_;
  std::int64_t halo_ns_;
  std::int64_t near_windows_;  ///< On each side of a window with digis.
  std::optional<std::int64_t> windows_per_slice_;
  std::vector<Source> sources_;
  std::vector<std::int64_t> until_ns_;  ///< How far each has announced.
  std::int64_t complete_until_ns_ = -kMaxTimeNs;
  Sources excused_;
  Division division_;
  SkippedTime skipped_;
  std::set<std::int64_t> borders_, timeslice_starts_;  ///< As windows.
  RangeSet gaps_;
  std::multimap<std::int64_t, Loss> losses_;          ///< By their start. The growing slice has the earlier ones.
  std::pair<std::int64_t, std::uint64_t> carried_{};  ///< An amount for the missing time that begins then.
  std::set<std::int64_t> marked_windows_;
  bool has_marks_ = false;
  std::optional<std::uint64_t> hits_so_far_ = 0;  ///< Unknown once a settled stretch has been passed.
  std::deque<Stretch> settled_;                   ///< Those that lie ahead.
  Slice growing_;
  std::int64_t cut_until_ns_ = kStartOfTime;
  // These count windows.
  std::int64_t limit_ = kEndOfTime;            ///< The first that the growing slice may not take.
  std::int64_t end_ = kEndOfTime;              ///< The first that no slice may take.
  std::int64_t first_uncut_ = kStartOfTime;    ///< The one after the last that was taken.
  std::int64_t counted_until_ = kStartOfTime;  ///< The one after the last of the counts that were taken.
};

}  // namespace fles::scheduler
