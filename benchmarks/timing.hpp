#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <limits>
#include <vector>

namespace fles::bench {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

using Job = std::function<void()>;

/// The shortest wall time of each job, after one run to warm it up. The jobs take turns for about `seconds` each, so
/// that a busy spell of the machine does not spoil their ratios.
inline std::vector<double> best_times(const std::vector<Job>& jobs, double seconds) {
  for (const Job& job : jobs) job();
  std::vector<double> best(jobs.size(), std::numeric_limits<double>::infinity());
  const Stopwatch all;
  do {
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      const Stopwatch one;
      jobs[i]();
      best[i] = std::min(best[i], one.seconds());
    }
  } while (all.seconds() < seconds * static_cast<double>(jobs.size()));
  return best;
}

inline double best_time(const Job& job, double seconds) { return best_times({job}, seconds).front(); }

}  // namespace fles::bench
