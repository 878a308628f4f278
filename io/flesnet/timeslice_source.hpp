#pragma once

#include "io/flesnet/losses.hpp"
#include "io/flesnet/records.hpp"

namespace fles::io::flesnet {

/// A stream of timeslices: archives or a publisher.
class TimesliceSource {
 public:
  TimesliceSource() = default;
  virtual ~TimesliceSource() = default;
  TimesliceSource(const TimesliceSource&) = delete;
  TimesliceSource& operator=(const TimesliceSource&) = delete;

  /// The next timeslice, which lasts until the next call. Null at the end, or if a publisher has sent none for a tenth
  /// of a second. Damaged archives give all their whole records first, and then throw FileError.
  [[nodiscard]] const Timeslice* next(Losses& losses);

  [[nodiscard]] virtual bool ended() const = 0;
  /// Whether the records are those of .msa files.
  [[nodiscard]] virtual bool of_microslices() const = 0;
  /// Takes no more in. True if next() then still gives those that it holds, and ends.
  [[nodiscard]] virtual bool stop() { return false; }
  /// After a next() that gave none: whether that stays so until a copy of an earlier timeslice is let go.
  [[nodiscard]] virtual bool is_full() const { return false; }

 private:
  [[nodiscard]] virtual const Timeslice* fetch(Losses& losses) = 0;

  bool started_ = false;
  std::uint64_t last_index_ = 0;
};

inline const Timeslice* TimesliceSource::next(Losses& losses) {
  const Timeslice* timeslice = fetch(losses);
  if (timeslice == nullptr) return nullptr;
  losses.components_dropped += timeslice->components_dropped;
  losses.timeslices_flagged += timeslice->flags != 0 ? 1 : 0;

  if (started_ && !of_microslices() && timeslice->index > last_index_) {
    losses.timeslices_missing += timeslice->index - last_index_ - 1;
  }
  started_ = true;
  last_index_ = timeslice->index;
  return timeslice;
}

}  // namespace fles::io::flesnet
