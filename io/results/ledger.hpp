#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reco/data/losses.hpp"
#include "reco/data/slice_output.hpp"
#include "reco/data/time.hpp"

namespace fles::io {

/// A slice has one of the first three. The others are those of parts of its time.
enum class Outcome { kDone, kDropped, kFailed, kIncomplete, kLost, kIdle };

[[nodiscard]] std::string_view name_of(Outcome outcome);

/// What became of one slice.
struct LedgerEntry {
  Outcome outcome = Outcome::kDone;
  TimeRange core{};
  std::uint64_t rows = 0;  ///< The hits or digis in the core.
  std::string reason{};    ///< One word, such as "overload". Empty if it is done.
  std::string detail{};    ///< A worker's last words.
  std::optional<std::uint32_t> worker{};
  std::uint32_t attempts = 1;
  std::vector<std::uint32_t> missing_sources{};
  // As in SliceOutput.
  std::vector<Loss> losses{};
  std::uint64_t rows_not_live = 0;
  std::uint64_t rows_skipped = 0;

  /// Entries with the same `slice` are pieces of it. Time that none answers for is idle.
  struct Place {
    std::uint64_t slice;
    std::int64_t since_ns;
  };
  std::optional<Place> place{};  ///< Unset: it is the next slice, and begins where the last one has ended.
};

/// A part of a slice's time that has had one fate.
struct LedgerPart {
  TimeRange time;
  Outcome outcome;
  std::string reason{};
  std::vector<std::uint32_t> links{};  ///< Those that are lost, if it is incomplete.
};

/// The parts of a slice that answers for the time from `begin_ns` on, in order. Idle time is left out.
[[nodiscard]] std::vector<LedgerPart> parts_of(const LedgerEntry& entry, std::int64_t begin_ns);

/// The rows of a run leave no gap.
struct LedgerRow {
  std::uint64_t slice;
  LedgerPart part;
  std::uint64_t rows;  ///< The slice's, in the first of its parts.
  const LedgerEntry& entry;
  const SelectionCounts* counts = nullptr;  ///< The slice's, in that part too, if it is done.

  [[nodiscard]] std::int64_t core_begin_ns() const {
    return std::clamp(entry.core.begin_ns, part.time.begin_ns, part.time.end_ns);
  }
};

/// Of a slice that was done in this process, at the first attempt.
[[nodiscard]] LedgerEntry entry_of(const SliceOutput& slice);

/// For each event: 1 if the rows call its time live.
[[nodiscard]] std::vector<std::uint8_t> liveness_of(const Events& events, const WindowGrid& windows,
                                                    const std::vector<LedgerRow>& rows);

/// How much of the beam some slices have seen.
struct BeamAccount {
  std::uint64_t live_ns = 0;
  std::uint64_t incomplete_ns = 0;
  std::uint64_t dead_ns = 0;
  std::map<std::string, std::uint64_t> lost_ns_by_reason{};  ///< Incomplete and dead.
  std::map<std::uint32_t, std::uint64_t> incomplete_ns_by_link{};
  std::map<std::string, std::uint64_t> counts{};  ///< Of the losses that are only counts.
  double rows_live = 0;
  double rows_offered = 0;  ///< With an estimate of those that did not come.

  void add(const LedgerEntry& entry, const std::vector<LedgerPart>& parts);
  [[nodiscard]] double live_fraction() const;
  [[nodiscard]] double live_beam_fraction() const;
};

struct LedgerTotals {
  std::uint64_t done = 0;
  std::uint64_t dropped = 0;
  std::uint64_t failed = 0;
  std::uint64_t retried = 0;
  std::uint64_t incomplete = 0;  ///< Done, but without some source.
  BeamAccount beam{};
  std::int64_t end_ns = 0;                    ///< Of the last slice.
  std::optional<std::int64_t> last_row_ns{};  ///< The end of the last row.
  std::optional<std::uint64_t> last_slice{};

  [[nodiscard]] std::uint64_t slices() const { return done + dropped + failed; }

  /// Counts the next slice in order of time. Idle time gets a row only between others.
  std::vector<LedgerRow> enter(const LedgerEntry& entry, const SelectionCounts* counts = nullptr);
};

}  // namespace fles::io
