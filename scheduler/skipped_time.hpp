#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "scheduler/plan.hpp"
#include "scheduler/slice.hpp"

namespace fles::scheduler {

/// Decides what it means for a run that some of its sources, which have inputs of their own, lack a stretch of time.
/// The run lacks that time only if all of them do.
class SkippedTime {
 public:
  explicit SkippedTime(Plan plan) : plan_(std::move(plan)) {}

  /// The loss must be Loss::is_skipped().
  void add(Id source, const Loss& loss);
  /// The run's losses from the end of the last call on. Each source has told of the time before its `announced_ns`.
  [[nodiscard]] std::vector<Loss> judge_until(std::int64_t until_ns, std::span<const std::int64_t> announced_ns);

 private:
  /// No loss begins or ends within `time`.
  void judge(TimeRange time, std::span<const std::int64_t> announced_ns, std::vector<Loss>& losses);
  void book_links(Id source, const Loss& loss, std::vector<Loss>& losses) const;
  void book_edge(std::int64_t ns, const std::optional<Loss>& whole, std::vector<Loss>& losses);

  Plan plan_;
  std::vector<std::pair<Id, Loss>> pending_;
  std::int64_t judged_until_ns_ = -kMaxTimeNs;
  std::optional<Loss::Effect> last_effect_ = Loss::Effect::kNotOffered;  ///< Unset: the last time had data.
};

}  // namespace fles::scheduler
