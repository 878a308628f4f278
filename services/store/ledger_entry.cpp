#include "services/store/ledger_entry.hpp"

#include <cctype>

#include "proto/losses.hpp"
#include "scheduler/slice.hpp"

namespace fles::farm {

std::string word_of(const std::string& name) {
  std::string word = name.empty() ? "unknown" : name.substr(name.find('_') + 1);
  for (char& letter : word) letter = static_cast<char>(std::tolower(letter));
  return word;
}

TimeRange span_of(const proto::Slice& slice) {
  return {slice.since_ns() == scheduler::kStartOfTime ? slice.core().begin_ns() : slice.since_ns(),
          slice.core().end_ns()};
}

bool has_valid_times(const proto::Slice& slice) {
  return slice.since_ns() <= slice.core().begin_ns() && slice.core().begin_ns() <= slice.core().end_ns();
}

const proto::Slice& slice_of(const proto::Record& record) {
  return record.has_lost() ? record.lost().slice() : record.result().slice();
}

io::LedgerEntry entry_of(const proto::Record& record) {
  const proto::Slice& slice = slice_of(record);
  io::LedgerEntry entry{.core = proto::decode(slice.core()),
                        .rows = slice.hits(),
                        .missing_sources = {slice.missing_sources().begin(), slice.missing_sources().end()},
                        .losses = proto::decode(slice.losses()),
                        .place = {{slice.number(), span_of(slice).begin_ns}}};
  if (record.has_result()) {
    if (record.result().has_repair()) {
      entry.detail = "repaired; it was " + record.result().repair().of();
    } else {
      entry.worker = record.result().worker();
    }
    entry.attempts = record.result().attempt();
    entry.rows_not_live = record.result().rows_not_live();
    entry.rows_skipped = record.result().rows_skipped();
    return entry;
  }
  const proto::LostSlice& lost = record.lost();
  entry.outcome = lost.outcome() == proto::OUTCOME_FAILED ? io::Outcome::kFailed : io::Outcome::kDropped;
  entry.reason = word_of(proto::Reason_Name(lost.reason()));
  entry.detail = lost.detail();
  if (lost.has_worker()) entry.worker = lost.worker();
  entry.attempts = lost.attempt();
  return entry;
}

}  // namespace fles::farm
