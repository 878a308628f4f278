#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reco/data/time.hpp"

namespace fles::io {

enum class Outcome { kDone, kDropped, kFailed };

[[nodiscard]] inline std::string_view name_of(Outcome outcome) {
  if (outcome == Outcome::kDone) return "done";
  return outcome == Outcome::kDropped ? "dropped" : "failed";
}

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
};

/// An entry in its place. It answers for the empty time ahead of its core too, so the rows of a run leave no gap.
struct LedgerRow {
  std::uint64_t slice;
  std::int64_t begin_ns;
  const LedgerEntry& entry;
};

struct LedgerTotals {
  std::uint64_t done = 0;
  std::uint64_t dropped = 0;
  std::uint64_t failed = 0;
  std::uint64_t retried = 0;
  std::uint64_t incomplete = 0;  ///< Done, but without some source.
  std::uint64_t live_ns = 0;     ///< Of the slices that are done.
  std::uint64_t dead_ns = 0;
  std::uint64_t incomplete_ns = 0;
  std::int64_t end_ns = 0;

  [[nodiscard]] std::uint64_t slices() const { return done + dropped + failed; }
  [[nodiscard]] double live_fraction() const {
    return dead_ns == 0 ? 1 : static_cast<double>(live_ns) / static_cast<double>(live_ns + dead_ns);
  }

  /// Counts the next slice in order of time.
  LedgerRow enter(const LedgerEntry& entry) {
    const LedgerRow row{slices(), slices() == 0 ? entry.core.begin_ns : end_ns, entry};
    end_ns = entry.core.end_ns;
    const std::uint64_t ns = static_cast<std::uint64_t>(end_ns) - static_cast<std::uint64_t>(row.begin_ns);
    retried += entry.attempts > 1 ? 1 : 0;
    if (entry.outcome != Outcome::kDone) {
      ++(entry.outcome == Outcome::kDropped ? dropped : failed);
      dead_ns += ns;
      return row;
    }
    ++done;
    live_ns += ns;
    if (!entry.missing_sources.empty()) {
      ++incomplete;
      incomplete_ns += ns;
    }
    return row;
  }
};

}  // namespace fles::io
