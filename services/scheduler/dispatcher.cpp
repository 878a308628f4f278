#include "services/scheduler/dispatcher.hpp"

#include "proto/frames.hpp"
#include "proto/result.hpp"
#include "proto/time.hpp"
#include "services/processor/processor.hpp"

namespace fles::farm {
namespace {

proto::Slice encode(const scheduler::Slice& slice) {
  proto::Slice message;
  message.set_number(slice.number);
  message.set_since_ns(slice.since_ns);
  *message.mutable_core() = proto::encode(slice.core);
  message.set_hits(slice.hits);
  return message;
}

scheduler::Announcement decode(const proto::Announcement& message) {
  if (message.windows_size() != message.hits_size())
    throw proto::FormatError("an announcement's lists differ in length");
  scheduler::Announcement announcement{{}, message.complete_until_ns()};
  for (int i = 0; i < message.windows_size(); ++i) announcement.counts.push_back({message.windows(i), message.hits(i)});
  return announcement;
}

}  // namespace

Dispatcher::Dispatcher(const Config& config, WindowGrid windows, Roster& roster, Outbox& outbox)
    : roster_(roster),
      outbox_(outbox),
      plan_{.grid = windows,
            .sources = config.farm.sources,
            .slice_ns = config.farm.slice_ns,
            .read_ahead_hits = config.source.read_ahead_hits,
            .bytes_per_hit = proto::Columns<Hits>::bytes_per_row()},
      policy_(plan_) {}

void Dispatcher::begin_run() {
  if (const std::optional<std::int64_t> halo_ns = roster_.digi_halo_ns()) {
    plan_.digi_halo_ns = *halo_ns;
    plan_.bytes_per_hit = proto::Columns<Digis>::bytes_per_row();
    policy_ = scheduler::Policy(plan_);
  }
}

void Dispatcher::enlist(Roster::Entry& entry) {
  proto::Message start = outbox_.message();
  *start.mutable_start() = roster_.start(entry.hello.role());
  outbox_.send(entry, start);
  const scheduler::Credit credit{entry.hello.slots(), entry.hello.bytes()};
  if (entry.hello.role() == proto::ROLE_BUILDER) policy_.add_builder(credit);
  if (entry.hello.role() == proto::ROLE_WORKER) {
    policy_.add_worker(credit, entry.hello.preferred_hits() * (roster_.digi_halo_ns() ? kDigisPerHit : 1));
    workers_.push_back(&entry);
  }
}

bool Dispatcher::follow(const proto::Message& message, const proto::Hello& sender) {
  if (message.has_announcement() && sender.role() == proto::ROLE_SOURCE) {
    policy_.announced(sender.id(), decode(message.announcement()));
    note(message.announcement().end());
    return true;
  }
  if (message.has_built() && sender.role() == proto::ROLE_BUILDER) {
    return policy_.built(message.built().slice(), message.built().bytes());
  }
  if (message.has_committed() && sender.role() == proto::ROLE_STORE) {
    const proto::Committed& commit = message.committed();
    if (!policy_.committed(commit.slice(), commit.attempt())) return false;
    counts_ += proto::decode(commit.counts());
    hits_ += commit.hits();
    candidates_ += commit.candidates();
    windows_flagged_ += commit.windows_flagged();
    return true;
  }
  return false;
}

void Dispatcher::note(const proto::InputEnd& end) {
  // Every source goes through the whole input, and so meets the same losses.
  for (const auto& [name, count] : end.losses()) {
    std::uint64_t& most = (*input_end_.mutable_losses())[name];
    most = std::max(most, count);
  }
  if (!end.fault().empty()) input_end_.set_fault(end.fault());
}

void Dispatcher::give_orders() {
  for (const scheduler::Order& order : policy_.take_orders()) {
    std::visit([this](const auto& each) { carry_out(each); }, order);
  }
}

void Dispatcher::carry_out(const scheduler::ReadOrder& order) {
  proto::Message read = outbox_.message();
  read.mutable_read()->set_hits(order.hits);
  send(proto::ROLE_SOURCE, order.source, read);
}

void Dispatcher::carry_out(const scheduler::BuildOrder& order) {
  proto::Message build = outbox_.message();
  *build.mutable_build()->mutable_slice() = encode(order.slice);
  send(proto::ROLE_BUILDER, order.builder, build);
}

void Dispatcher::carry_out(const scheduler::ProcessOrder& order) {
  proto::Message process = outbox_.message();
  *process.mutable_process()->mutable_slice() = encode(order.slice);
  process.mutable_process()->set_attempt(order.attempt);
  process.mutable_process()->set_builder(static_cast<std::uint32_t>(order.builder));
  outbox_.send(*workers_[order.worker], process);
}

void Dispatcher::carry_out(const scheduler::ReleaseOrder& order) {
  proto::Message release = outbox_.message();
  release.mutable_release()->set_slice(order.slice.number);
  *release.mutable_release()->mutable_unneeded() = proto::encode(order.unneeded);
  send(proto::ROLE_BUILDER, order.builder, release);
  for (std::size_t source = 0; source < plan_.sources; ++source) send(proto::ROLE_SOURCE, source, release);
}

void Dispatcher::send(proto::Role role, std::size_t id, const proto::Message& message) {
  outbox_.send(*roster_.find(role, static_cast<std::uint32_t>(id)), message);
}

void Dispatcher::report(proto::Status& status) const {
  status.set_slices_open(policy_.open_slices());
  status.set_slices_done(policy_.ledger().slices_done());
  status.set_hits_done(hits_);
  status.set_tracks_done(counts_.tracks);
  status.set_windows_flagged(windows_flagged_);
  status.set_events_done(counts_.events);
  status.set_events_selected(counts_.events_selected);
  status.set_events_flagged(counts_.events_flagged);
  status.set_candidates_done(candidates_);
  status.clear_lines();
  for (int bit = 0; bit < roster_.legend().lines_size(); ++bit) {
    const LineCounts counts = bit < std::ssize(counts_.lines) ? counts_.lines[bit] : LineCounts{};
    proto::Status::Line& line = *status.add_lines();
    line.set_name(roster_.legend().lines(bit).name());
    line.set_seen(counts.seen);
    line.set_accepted(counts.accepted);
  }
}

void Dispatcher::report(proto::Closing& closing) const {
  *closing.mutable_input() = input_end_;
  closing.set_slices(policy_.ledger().slices_done());
  for (const Roster::Entry* worker : workers_) *closing.add_workers() = worker->hello.engine();
}

}  // namespace fles::farm
