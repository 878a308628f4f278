#include "services/transport/ledger_messages.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "proto/bytes.hpp"
#include "proto/losses.hpp"
#include "proto/time.hpp"

namespace fles::farm {
namespace {

static_assert(proto::Reason_ARRAYSIZE == scheduler::kReasons);
static_assert(static_cast<int>(scheduler::Reason::kWorkerDied) == proto::REASON_WORKER_DIED);

}  // namespace

SourceList list_of(const scheduler::Sources& sources) { return {sources.begin(), sources.end()}; }
scheduler::Sources set_of(const SourceList& sources) { return {sources.begin(), sources.end()}; }

proto::Slice encode(const scheduler::Slice& slice) {
  proto::Slice message;
  message.set_number(slice.number);
  message.set_since_ns(slice.since_ns);
  *message.mutable_core() = proto::encode(slice.core);
  message.set_hits(slice.hits);
  *message.mutable_missing_sources() = list_of(slice.missing);
  proto::append(*message.mutable_losses(), slice.losses);
  return message;
}

proto::Watermark encode(scheduler::Watermark watermark) {
  proto::Watermark message;
  message.set_slices(watermark.slices);
  message.set_until_ns(watermark.until_ns);
  return message;
}

proto::Reason encode(scheduler::Reason reason) { return static_cast<proto::Reason>(reason); }
proto::Outcome encode(scheduler::Outcome outcome) { return static_cast<proto::Outcome>(outcome); }

proto::Holdings encode(const scheduler::Holdings& holdings) {
  proto::Holdings message;
  *message.mutable_settled() = encode(holdings.settled());
  for (const auto& [slice, entry] : holdings.entries()) {
    proto::Holdings::Entry& each = *message.add_entries();
    each.set_slice(slice);
    *each.mutable_span() = proto::encode(entry.span);
    each.set_reason(encode(entry.reason));
    each.set_attempt(entry.attempt);
  }
  for (const std::uint64_t slices : holdings.tally().by_reason) message.add_slices_by_reason(slices);
  message.set_slices_retried(holdings.tally().retried);
  return message;
}

proto::Handover encode(const scheduler::Handover& handover) {
  proto::Handover message;
  message.set_paused(handover.paused);
  message.set_draining(handover.course == scheduler::Course::kDraining);
  message.set_stopping(handover.course == scheduler::Course::kStopping);
  if (handover.course != scheduler::Course::kRunning) message.set_end_window(handover.end_window);
  for (const auto& [core, failures, attempts] : handover.failures) {
    proto::Handover::Failures& each = *message.add_failures();
    *each.mutable_core() = proto::encode(core);
    each.set_failures(failures);
    each.set_attempts(attempts);
  }
  return message;
}

scheduler::Handover decode(const proto::Handover& handover) {
  scheduler::Handover decoded{.paused = handover.paused(), .end_window = handover.end_window()};
  if (handover.draining()) decoded.course = scheduler::Course::kDraining;
  if (handover.stopping()) decoded.course = scheduler::Course::kStopping;
  for (const proto::Handover::Failures& each : handover.failures())
    decoded.failures.push_back({proto::decode(each.core()), each.failures(), each.attempts()});
  return decoded;
}

proto::Announcement encode(const scheduler::Announcement& announcement) {
  proto::Announcement message;
  message.set_since_ns(announcement.since_ns);
  message.set_complete_until_ns(announcement.complete_until_ns);
  for (const auto [window, hits, windows] : announcement.counts) {
    message.add_lengths(windows);
    message.add_windows(window);
    message.add_hits(hits);
  }
  for (const TimeRange gap : announcement.gaps) *message.add_gaps() = proto::encode(gap);
  proto::append(*message.mutable_losses(), announcement.losses);
  message.mutable_marks()->Add(announcement.marks.begin(), announcement.marks.end());
  message.mutable_starts()->Add(announcement.starts.begin(), announcement.starts.end());
  return message;
}

scheduler::Announcement decode(const proto::Announcement& message) {
  if (message.windows_size() != message.hits_size() || message.windows_size() != message.lengths_size())
    throw proto::FormatError("an announcement's lists differ in length");
  scheduler::Announcement announcement{message.since_ns(), message.complete_until_ns()};
  for (int i = 0; i < message.windows_size(); ++i)
    announcement.counts.push_back({message.windows(i), message.hits(i), static_cast<std::int64_t>(message.lengths(i))});
  for (const proto::Range& gap : message.gaps()) announcement.gaps.push_back(proto::decode(gap));
  announcement.losses = proto::decode(message.losses());
  announcement.marks.assign(message.marks().begin(), message.marks().end());
  announcement.starts.assign(message.starts().begin(), message.starts().end());
  return announcement;
}

proto::Committed acknowledgement_of(const scheduler::Entry& entry) {
  proto::Committed commit;
  commit.set_slice(entry.slice);
  commit.set_attempt(entry.attempt);
  commit.set_reason(encode(entry.reason));
  return commit;
}

scheduler::Watermark decode(const proto::Watermark& watermark) { return {watermark.slices(), watermark.until_ns()}; }

scheduler::Reason decode(proto::Reason reason) {
  if (!proto::Reason_IsValid(reason)) throw proto::FormatError("a slice is lost for an unknown reason");
  return static_cast<scheduler::Reason>(reason);
}

scheduler::Holdings decode(const proto::Holdings& holdings) {
  if (std::cmp_greater(holdings.slices_by_reason_size(), scheduler::kReasons)) {
    throw proto::FormatError("a store counts slices by unknown reasons");
  }
  scheduler::Tally tally{.retried = holdings.slices_retried()};
  std::ranges::copy(holdings.slices_by_reason(), tally.by_reason.begin());
  std::vector<scheduler::Entry> entries;
  for (const proto::Holdings::Entry& entry : holdings.entries()) {
    entries.push_back({entry.slice(), proto::decode(entry.span()), decode(entry.reason()), entry.attempt()});
  }
  return {decode(holdings.settled()), entries, tally};
}

}  // namespace fles::farm
