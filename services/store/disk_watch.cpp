#include "services/store/disk_watch.hpp"

namespace fles::farm {

DiskWatch::Verdict DiskWatch::judge(const Sample& now) {
  samples_.push_back(now);
  while (samples_.size() > 1 && samples_[1].seconds <= now.seconds - kRateSeconds) samples_.pop_front();
  const Sample& then = samples_.front();
  const double seconds = now.seconds - then.seconds;
  const auto free_bytes = static_cast<double>(now.free_bytes);
  // The loss of space counts other writers, and files that go to tape. Over a short time it is mostly their bursts.
  const bool knows_disk = seconds >= kRateSeconds;
  const double filled = knows_disk ? static_cast<double>(then.free_bytes) - free_bytes
                                   : static_cast<double>(now.written_bytes - then.written_bytes);
  Verdict verdict{};
  if (filled > 0 && seconds > 0) verdict.seconds_left = free_bytes * seconds / filled;
  const bool is_soon_full = verdict.seconds_left && *verdict.seconds_left < kWarningSeconds;
  verdict.is_low = is_soon_full || now.free_bytes < least_free_bytes_;
  constexpr std::uint64_t kPercent = 100;
  verdict.is_worth_a_warning =
      verdict.is_low && (now.written_bytes >= now.free_bytes / kPercent || (knows_disk && is_soon_full));
  return verdict;
}

}  // namespace fles::farm
