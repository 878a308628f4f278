#pragma once

#include <deque>
#include <optional>

#include "io/flesnet/records.hpp"

namespace fles::io::flesnet {

/// Sets the `core` of the records of one input, also for the forms that do not state it. The microslices of a .msa file
/// that have one time become one timeslice.
class CoreFinder {
 public:
  void add(Timeslice record, bool is_microslice);
  /// No more will come.
  void finish() { finished_ = true; }
  /// In the order of add(). One without any STS microslice or stated time keeps an empty core.
  [[nodiscard]] std::optional<Timeslice> take();

 private:
  std::deque<Timeslice> waiting_;
  std::int64_t step_ns_ = 0;  ///< The least between two records, which stands for a length that nothing else tells.
  std::optional<std::int64_t> last_start_ns_;
  bool finished_ = false;
};

}  // namespace fles::io::flesnet
