#include "services/replay/repair_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "io/files/file_error.hpp"
#include "proto/losses.hpp"
#include "scheduler/range_set.hpp"
#include "services/store/ledger_entry.hpp"

namespace fles::farm {
namespace {

constexpr const char* kLinkAbsent = "components_missing";

/// What the run, or the raw data, have of one slice's time.
struct SpanData {
  std::uint64_t rows = 0;
  std::vector<Loss> lacks{};  ///< The losses of the input.

  void add(std::uint64_t more_rows, const std::vector<Loss>& losses, TimeRange span) {
    rows += more_rows;
    for (const Loss& loss : losses) {
      const std::optional<Loss> own = loss.within(span);
      if (own && (loss.is_skipped() || (loss.effect == Loss::Effect::kIncomplete && loss.reason != kSourceMissing)))
        lacks.push_back(*own);
    }
    coalesce(lacks);
  }

  /// The time without any data, and the sum of the times that links lack.
  [[nodiscard]] std::pair<double, double> lack_ns() const {
    const auto length_of = [](TimeRange time) { return static_cast<double>(time.end_ns - time.begin_ns); };
    std::pair<double, double> sums{};
    for (const TimeRange time : time_lost(lacks, Loss::Effect::kNotOffered)) sums.first += length_of(time);
    for (const Loss& loss : lacks) sums.second += loss.is_skipped() ? 0 : length_of(loss.time);
    return sums;
  }
};

/// A slice as the run has it, after any earlier repair.
struct RecordedSlice {
  RepairPlan::Slice slice;
  SpanData data{};
  bool needs_redoing = false;  ///< It has no result, or one without some source.
  bool knows_its_data = true;  ///< Whether all of its rows and losses were announced.
};

std::optional<RecordedSlice> next_recorded_slice(StoredRun& run) {
  const proto::Record* record = run.next();
  if (record == nullptr) return std::nullopt;
  const proto::Slice& first = slice_of(*record);
  RecordedSlice recorded{{first.number(), first.since_ns(), span_of(first)}};
  RepairPlan::Slice& slice = recorded.slice;
  if (record->has_lost()) {
    const io::LedgerEntry entry = entry_of(*record);
    slice.fate = fmt::format("{} ({})", io::name_of(entry.outcome), entry.reason);
    if (record->lost().reason() == proto::REASON_WORKER_DIED) slice.round = RepairPlan::Round::kRisky;
  } else if (!first.missing_sources().empty()) {
    slice.fate = fmt::format("incomplete ({})", kSourceMissing);
  }
  recorded.needs_redoing = !slice.fate.empty();
  recorded.knows_its_data = first.missing_sources().empty() && record->lost().reason() != proto::REASON_SOURCE_LOSS;
  for (; record != nullptr; record = record->result().repair().is_continued() ? run.next() : nullptr) {
    const proto::Slice& piece = slice_of(*record);
    slice.span.end_ns = piece.core().end_ns();
    recorded.data.add(piece.hits(), proto::decode(piece.losses()), span_of(piece));
  }
  for (const Loss& loss : recorded.data.lacks) {
    if (loss.effect == Loss::Effect::kNotOffered) {
      slice.idle_time.push_back(loss);
    } else if (!recorded.needs_redoing) {
      slice.fate = fmt::format("{} ({})", loss.is_skipped() ? "lost" : "incomplete", loss.reason);
    }
  }
  return recorded;
}

/// The times of which the raw data lack something that the run may have had. It lacked `absent_links` before.
std::vector<TimeRange> gaps_in(const SpanData& raw, const RecordedSlice& recorded,
                               const std::set<std::int32_t>& absent_links) {
  scheduler::RangeSet skipped, idle;
  std::map<std::int32_t, scheduler::RangeSet> by_link;
  for (const Loss& loss : recorded.data.lacks) (loss.is_skipped() ? skipped : by_link[loss.link]).insert(loss.time);
  for (const Loss& loss : recorded.slice.idle_time) idle.insert(loss.time);
  const auto is_known = [&](const Loss& loss) {
    if (loss.is_skipped()) return skipped.covers(loss.time);
    if (idle.covers(loss.time) || by_link[loss.link].covers(loss.time)) return true;
    const bool was_unseen = !recorded.knows_its_data || skipped.covers(loss.time);
    // Damage is in the data themselves, but a link that is absent may be in an archive that was not named.
    return was_unseen && (loss.reason != kLinkAbsent || absent_links.contains(loss.link));
  };
  std::vector<TimeRange> gaps;
  for (const Loss& loss : raw.lacks) {
    if (!is_known(loss)) gaps.push_back(loss.time);
  }
  return gaps;
}

/// Raw data are the run's if their slices have as many rows. Within a halo of a loss, that may be off by a few.
class RowCheck {
 public:
  RowCheck(std::filesystem::path folder, std::int64_t halo_ns) : folder_(std::move(folder)), halo_ns_(halo_ns) {}

  void compare(const RecordedSlice& recorded, std::uint64_t rows) {
    const TimeRange span = recorded.slice.span;
    if (rows == recorded.data.rows) {
      confirmed_ += rows > 0 ? 1 : 0;
    } else if (!refuse_at_ns_) {
      note_difference(recorded, rows);
      if (span.begin_ns >= excused_until_ns_) refuse_at_ns_ = span.end_ns + halo_ns_;
    }
    if (refuse_at_ns_ && span.end_ns >= *refuse_at_ns_) refuse();
  }

  /// For a slice that cannot be compared.
  void pass(TimeRange span) {
    excused_until_ns_ = span.end_ns + halo_ns_;
    refuse_at_ns_.reset();
  }

  void note_difference(const RecordedSlice& recorded, std::uint64_t rows) {
    difference_ =
        fmt::format("they have {} rows in slice {}, which had {}", rows, recorded.slice.number, recorded.data.rows);
  }

  [[nodiscard]] std::uint64_t finish() const {
    if (confirmed_ == 0 && !difference_.empty()) refuse();
    return confirmed_;
  }

 private:
  [[noreturn]] void refuse() const { throw io::FileError(folder_, "the raw data are not the run's: " + difference_); }

  std::filesystem::path folder_;
  std::int64_t halo_ns_;
  std::int64_t excused_until_ns_ = scheduler::kStartOfTime;
  std::optional<std::int64_t> refuse_at_ns_;
  std::string difference_;
  std::uint64_t confirmed_ = 0;
};

std::set<std::int32_t> absent_links_of(const SpanData& data) {
  std::set<std::int32_t> links;
  for (const Loss& loss : data.lacks) {
    if (loss.reason == kLinkAbsent) links.insert(loss.link);
  }
  return links;
}

/// A slice's result depends on its halo too, so its turn is decided only when the slices behind it have been seen.
class Planner {
 public:
  Planner(const std::filesystem::path& folder, std::int64_t halo_ns, bool has_own_input)
      : halo_ns_(halo_ns), has_own_input_(has_own_input), rows_(folder, halo_ns) {}

  /// `reaches` tells whether the raw data last until the end of the slice.
  void add(RecordedSlice recorded, SpanData raw, bool reaches) {
    const TimeRange span = recorded.slice.span;
    const std::vector<TimeRange> gaps =
        has_own_input_ ? std::vector<TimeRange>() : gaps_in(raw, recorded, absent_links_);
    for (const TimeRange gap : gaps) gaps_.insert(gap);
    if (!reaches || !gaps.empty()) rows_.pass(span);
    const bool is_covered = reaches && gaps.empty() && has_enough_rows(recorded, raw);

    const std::pair old_lack_ns = recorded.data.lack_ns();
    if (recorded.knows_its_data && old_lack_ns.first == 0) absent_links_ = absent_links_of(recorded.data);
    raw.add(0, recorded.slice.idle_time, span);
    if (is_covered && raw.lack_ns() < old_lack_ns) {
      recorded.needs_redoing = true;
      recorded.slice.round = std::max(recorded.slice.round, RepairPlan::Round::kWithNewData);
      for (const Loss& loss : recorded.data.lacks) {
        if (loss.effect != Loss::Effect::kNotOffered) filled_.insert(loss.time);
      }
    }
    waiting_.push_back({std::move(recorded.slice), is_covered, recorded.needs_redoing});
    while (!waiting_.empty() && waiting_.front().slice.span.end_ns + halo_ns_ <= span.end_ns) decide_first();
  }

  [[nodiscard]] RepairPlan finish() {
    while (!waiting_.empty()) decide_first();
    plan_.confirmed = rows_.finish();
    return std::move(plan_);
  }

 private:
  struct Waiting {
    RepairPlan::Slice slice;
    bool is_covered;
    bool needs_redoing;
  };

  [[nodiscard]] bool has_enough_rows(const RecordedSlice& recorded, const SpanData& raw) {
    if (recorded.knows_its_data && raw.lack_ns() == recorded.data.lack_ns()) {
      rows_.compare(recorded, raw.rows);
    } else {
      rows_.pass(recorded.slice.span);
    }
    if (raw.rows >= recorded.data.rows) return true;
    rows_.note_difference(recorded, raw.rows);
    return false;
  }

  void decide_first() {
    auto [slice, is_covered, needs_redoing] = std::move(waiting_.front());
    waiting_.pop_front();
    const TimeRange reach{slice.span.begin_ns - halo_ns_, slice.span.end_ns + halo_ns_};
    for (scheduler::RangeSet* const times : {&gaps_, &filled_}) times->erase_until(reach.begin_ns);
    if (slice.fate.empty() && filled_.overlaps(reach)) slice.fate = "done beside a loss";
    if (slice.fate.empty()) return;
    if (!is_covered || gaps_.overlaps(reach)) {
      ++plan_.uncovered;
    } else if (needs_redoing || filled_.overlaps(reach)) {
      plan_.slices.push_back(std::move(slice));
    } else {
      ++plan_.unimproved;
    }
  }

  std::int64_t halo_ns_;
  bool has_own_input_;
  RowCheck rows_;
  std::set<std::int32_t> absent_links_;
  scheduler::RangeSet gaps_;
  scheduler::RangeSet filled_;  ///< The run lacked data of these times that the raw data have.
  std::deque<Waiting> waiting_;
  RepairPlan plan_;
};

}  // namespace

RepairPlan plan_repair(const std::filesystem::path& folder, StoredRun& run, const RecordedJob& job,
                       SpanReader& raw_data) {
  Planner planner(folder, run.opening().windows().halo_ns() + run.opening().digi_halo_ns(), job.has_own_input);
  std::uint64_t all_rows = 0;
  while (std::optional<RecordedSlice> recorded = next_recorded_slice(run)) {
    const TimeRange span = recorded->slice.span;
    SpanData raw;
    const bool reaches = raw_data.read(
        span, [&](std::int64_t /*since_ns*/, const SliceInput& piece) { raw.add(piece.rows(), piece.losses, span); });
    all_rows += raw.rows;
    planner.add(std::move(*recorded), std::move(raw), reaches);
  }
  if (all_rows == 0 && !job.has_own_input)
    throw io::FileError(folder, "the raw data are not the run's: they have nothing of its time");
  return planner.finish();
}

}  // namespace fles::farm
