#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "io/flesnet/records.hpp"
#include "reco/data/time.hpp"

namespace fles::io::flesnet {

/// Gives the microslices of one timeslice after another in order of time, each once although overlaps repeat it.
class MicrosliceQueue {
 public:
  /// The queue must be empty. The timeslice must follow the last in time, and last until the queue is empty again.
  void enqueue(const Timeslice& timeslice);
  /// The earliest microslices: about `bytes`, and all those of the last one's time. They last until enqueue().
  [[nodiscard]] std::span<const Microslice* const> take(std::uint64_t bytes);
  void clear() { taken_ = queue_.size(); }

  [[nodiscard]] bool empty() const { return taken_ == queue_.size(); }
  /// No microslice that is still to come, of this timeslice or the next, is expected to start before this.
  [[nodiscard]] std::int64_t next_ns() const;

 private:
  void foresee_next(const Timeslice& timeslice);

  /// For each sys_id and eq_id, the `idx` of the microslices that an overlap may still repeat, in order.
  std::map<std::pair<std::uint8_t, std::uint16_t>, std::vector<std::uint64_t>> seen_;
  std::vector<const Microslice*> queue_;
  std::size_t taken_ = 0;
  std::int64_t leading_overlap_ns_ = 0;

  std::int64_t next_timeslice_ns_ = -kMaxTimeNs;
};

}  // namespace fles::io::flesnet
