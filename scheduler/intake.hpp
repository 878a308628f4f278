#pragma once

#include <cstdint>
#include <vector>

#include "scheduler/orders.hpp"
#include "scheduler/plan.hpp"
#include "scheduler/slicer.hpp"

namespace fles::scheduler {

/// The policy's dealings with the sources: how far they read, what they may forget, and which are waited for.
class Intake {
 public:
  /// The slicer and the ledger must outlive it.
  Intake(const Plan& plan, Slicer& slicer, const Ledger& ledger, double now);

  void joined(Id source, double now);
  void lost(Id source, double now);
  void release(const Stretch& settled);

  /// Excuses the sources that are overdue, but never all, and waits again for those that are back.
  void check(double now);
  /// No source is waited for any more.
  void abandon();
  /// `hungry`: there is room for a slice that cannot be cut yet.
  void give_orders(bool hungry, double now, std::vector<Order>& orders);

 private:
  struct Source {
    bool present = false;
    double behind_since = 0;                ///< Or absent.
    std::int64_t behind_ns = kStartOfTime;  ///< Where the foremost source was then.
    bool holds_up = false;                  ///< The slices, at the last check.
    double repeat_at = 0;
    std::int64_t needed_until_ns = kStartOfTime;  ///< As last ordered.
  };

  [[nodiscard]] TimeRange unneeded_in(const Stretch& settled) const;
  [[nodiscard]] bool is_overdue(Id source, std::int64_t foremost_ns, double now);

  Plan plan_;
  Slicer& slicer_;
  const Ledger& ledger_;
  std::vector<Source> sources_;
  std::vector<TimeRange> released_;           ///< Since the last orders.
  std::int64_t cut_until_ns_ = kStartOfTime;  ///< As last ordered.
  double release_at_ = 0;
  bool abandoned_ = false;
};

}  // namespace fles::scheduler
