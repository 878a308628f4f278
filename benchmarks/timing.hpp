#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "reco/exec/stopwatch.hpp"
#include "reco/profile.hpp"

namespace fles::bench {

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

/// The stages of the fastest run of a job that reports to `profile`; then what they leave of its time, under the name
/// `rest`; and then the total.
inline std::vector<Profile::Entry> best_profile(const Job& job, Profile& profile, double seconds,
                                                const std::string& rest) {
  std::vector<Profile::Entry> entries;
  double total = std::numeric_limits<double>::infinity();
  const auto keep_fastest = [&] {
    const Stopwatch watch;
    job();
    const double time = watch.seconds();
    std::vector<Profile::Entry> taken = profile.take();
    if (time < total) entries = std::move(taken);
    total = std::min(total, time);
  };
  best_time(keep_fastest, seconds);

  double staged = 0;
  for (const Profile::Entry& entry : entries) staged += entry.seconds;
  entries.push_back({rest, 1, total - staged});
  entries.push_back({"total", 1, total});
  return entries;
}

}  // namespace fles::bench
