#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

struct hwloc_topology;  // NOLINT(readability-identifier-naming)

namespace fles::bench {

/// Does one batch of work, and returns how many tracks or collisions that was.
using Round = std::function<double()>;

/// The logical cores that this process may use. Their order gives every physical core a thread before any has two.
class Cores {
 public:
  Cores();

  [[nodiscard]] int count() const { return static_cast<int>(order_.size()); }
  [[nodiscard]] std::string processor() const;

  /// Pins a thread to each of the first `threads` cores. Each calls `prepare()` and warms up; then all repeat their
  /// rounds together for `seconds`. Returns the sum of their rates.
  [[nodiscard]] double pinned_rate(int threads, double seconds, const std::function<Round()>& prepare) const;

 private:
  void pin_to(int core) const;

  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology*)> topology_;
  std::vector<unsigned> order_;  ///< hwloc's logical indices.
};

/// 1, 2, 4, ... and `most`.
[[nodiscard]] std::vector<int> thread_counts(int most);

}  // namespace fles::bench
