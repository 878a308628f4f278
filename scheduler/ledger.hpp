#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "scheduler/slice.hpp"

namespace fles::scheduler {

/// These have the numbers and meanings of proto/results.proto.
enum class Outcome { kDone, kDropped, kFailed };
enum class Reason { kNone, kOverload, kPaused, kSourceLoss, kStopped, kWorkerDied, kWorkerError };
inline constexpr std::size_t kReasons = 7;

[[nodiscard]] constexpr Outcome outcome_of(Reason reason) {
  if (reason == Reason::kNone) return Outcome::kDone;
  return reason < Reason::kWorkerDied ? Outcome::kDropped : Outcome::kFailed;
}

/// How a slice has ended, as its store has recorded it.
struct Entry {
  std::uint64_t slice = 0;
  TimeRange span{};
  Reason reason = Reason::kNone;
  std::uint32_t attempt = 0;
};

struct Tally {
  std::array<std::uint64_t, kReasons> by_reason{};
  std::uint64_t retried = 0;

  void count(const Entry& entry);
  Tally& operator+=(const Tally& other);
  [[nodiscard]] std::uint64_t of(Reason reason) const { return by_reason.at(static_cast<std::size_t>(reason)); }
  [[nodiscard]] std::uint64_t of(Outcome outcome) const;
  [[nodiscard]] std::uint64_t slices() const;
  friend bool operator==(const Tally&, const Tally&) = default;
};

/// All slices with a number below `slices` are settled, and the last of them ends at `until_ns`.
struct Watermark {
  std::uint64_t slices = 0;
  std::int64_t until_ns = kStartOfTime;
};

/// The consecutive slices [first, end).
struct Stretch {
  std::uint64_t first;
  std::uint64_t end;
  TimeRange span;
};

/// What one store remembers of its records: enough to tell a repeat, and to rebuild the ledger. Its size follows the
/// number of open slices, not the length of the run.
class Holdings {
 public:
  Holdings() = default;
  Holdings(Watermark settled, const std::vector<Entry>& entries, const Tally& tally);

  /// `settled` is the watermark that came with the record.
  void add(const Entry& entry, Watermark settled);
  [[nodiscard]] bool has(std::uint64_t slice) const { return slice < settled_.slices || entries_.contains(slice); }

  [[nodiscard]] Watermark settled() const { return settled_; }
  /// From the watermark on.
  [[nodiscard]] const std::map<std::uint64_t, Entry>& entries() const { return entries_; }
  [[nodiscard]] const Tally& tally() const { return tally_; }

 private:
  Watermark settled_;
  std::map<std::uint64_t, Entry> entries_;
  Tally tally_;
};

/// Which slices are settled, and how. The record of each single one is in the stores' files.
class Ledger {
 public:
  Ledger() = default;
  /// From all stores, in order of id. Throws std::invalid_argument if they contradict each other.
  explicit Ledger(const std::vector<Holdings>& stores);

  /// Returns the unbroken stretch around the slice. Throws std::invalid_argument if it is settled already, or does
  /// not fit between its neighbours.
  Stretch settle(const Entry& entry);

  [[nodiscard]] bool holds(std::uint64_t slice) const;
  [[nodiscard]] Watermark watermark() const;
  /// In order of time.
  [[nodiscard]] std::vector<Stretch> stretches() const;
  [[nodiscard]] const Tally& tally() const { return tally_; }

 private:
  Stretch insert(Stretch stretch);

  std::map<std::uint64_t, Stretch> stretches_;  ///< By their first slice.
  Tally tally_;
};

}  // namespace fles::scheduler
