#include "services/scheduler/dispatcher.hpp"

#include <algorithm>
#include <utility>

#include "io/flesnet/losses.hpp"
#include "proto/time.hpp"
#include "services/runtime/conditions.hpp"
#include "services/runtime/division.hpp"
#include "services/runtime/log.hpp"
#include "services/transport/ledger_messages.hpp"
#include "services/transport/roles.hpp"

namespace fles::farm {
namespace {

/// Time in which the scheduler was suspended must not count against the others.
constexpr double kLongestStepSeconds = 1;
constexpr double kLiveSourceTimeoutSeconds = 2;

std::uint64_t bytes_per_row(const proto::Opening& opening) {
  return InputForm{opening.has_digi_halo_ns() ? std::optional(opening.digi_halo_ns()) : std::nullopt, opening.mapping()}
      .bytes_per_row();
}

scheduler::Plan plan_of(const Config& config, const RunConfiguration& configuration) {
  const proto::Opening& opening = configuration.opening();
  scheduler::Plan plan{.grid = proto::decode(opening.windows()),
                       .sources = config.farm.sources,
                       .stores = config.farm.stores,
                       .slice_ns = config.farm.slice_ns,
                       .bytes_per_hit = bytes_per_row(opening),
                       .digi_halo_ns = opening.digi_halo_ns(),
                       .division = division_of(config.input),
                       .links = configuration.links(),
                       .borders_ns = configuration.conditions().borders_ns()};
  plan.timing.overdue_s = config.farm.timeout_s;
  plan.timing.source_s =
      config.source.timeout_s.value_or(is_live(config) ? kLiveSourceTimeoutSeconds : config.farm.timeout_s);
  if (is_live(config)) plan.backlog_hits = scheduler::backlog_within(config.source.buffer_bytes(), plan.bytes_per_hit);
  return plan;
}

}  // namespace

Dispatcher::Dispatcher(const Config& config, const RunConfiguration& configuration, scheduler::Ledger ledger,
                       Roster& roster, Outbox& outbox, StatusBoard& board)
    : farm_(config.farm),
      division_(division_of(config.input)),
      configuration_(configuration),
      roster_(roster),
      outbox_(outbox),
      board_(board),
      policy_(plan_of(config, configuration), std::move(ledger), 0, decode(configuration.handover())) {
  for (std::uint32_t store = 0; store < farm_.stores; ++store) {
    acknowledged_.push_back(holdings_of(roster.find(proto::ROLE_STORE, store)->hello, outbox.run()).tally().slices());
  }
}

std::optional<std::string> Dispatcher::objection_to(const proto::Hello& hello) const {
  if (hello.role() != proto::ROLE_STORE) return std::nullopt;
  const std::uint64_t slices = holdings_of(hello, outbox_.run()).tally().slices();
  if (slices >= acknowledged_.at(hello.id())) return std::nullopt;
  return fmt::format("store {} has {} of the {} slices that it has acknowledged; give it its file back", hello.id(),
                     slices, acknowledged_[hello.id()]);
}

void Dispatcher::enlist(Roster::Entry& entry) {
  entry.state = Roster::State::kActive;
  send_start(entry);
  const proto::Hello& hello = entry.hello;
  const scheduler::Credit credit{hello.slots(), hello.bytes()};
  if (hello.role() == proto::ROLE_SOURCE) policy_.source_joined(hello.id());
  if (hello.role() == proto::ROLE_BUILDER) policy_.builder_joined(hello.id(), credit, hello.sub_farm());
  if (hello.role() == proto::ROLE_WORKER) {
    const std::uint64_t rows = slice_rows(hello.preferred_hits(), bytes_per_row(configuration_.opening()));
    policy_.worker_joined(hello.id(), credit, rows, hello.sub_farm());
    engines_[hello.id()] = hello.engine();
  }
  if (hello.role() == proto::ROLE_STORE) {
    // Its predecessor may have died before it could acknowledge these.
    const scheduler::Holdings holdings = holdings_of(hello, outbox_.run());
    for (const auto& [slice, record] : holdings.entries()) note(acknowledgement_of(record), hello.id());
    if (hello.holdings().opening().run() == outbox_.run()) board_.totals(hello.id(), hello.holdings().summary());
    policy_.store_joined(hello.id());
  }
}

void Dispatcher::send_start(Roster::Entry& entry) {
  proto::Message message = outbox_.message();
  proto::Start& start = *message.mutable_start();
  proto::Opening& opening = *start.mutable_opening() = configuration_.opening();
  if (entry.hello.role() != proto::ROLE_STORE) {
    opening.clear_legend();
    opening.clear_provenance();
  }
  if (entry.hello.role() == proto::ROLE_BUILDER) {
    for (const std::vector<std::uint16_t>& links : configuration_.links())
      start.add_links()->mutable_eq_ids()->Add(links.begin(), links.end());
  }
  start.set_id(entry.hello.id());
  start.set_overwrite(configuration_.overwrites());
  start.set_run_seconds(configuration_.run_seconds());
  outbox_.send(entry, message);
}

void Dispatcher::lose(const Roster::Entry& entry, bool died) {
  const proto::Role role = entry.hello.role();
  const std::uint32_t id = entry.hello.id();
  if (role == proto::ROLE_SOURCE) policy_.source_lost(id);
  if (role == proto::ROLE_BUILDER) policy_.builder_lost(id);
  if (role == proto::ROLE_WORKER && died) policy_.worker_died(id);
  if (role == proto::ROLE_WORKER && !died) policy_.worker_left(id);
  if (role == proto::ROLE_STORE) policy_.store_lost(id);
}

bool Dispatcher::follow(const proto::Message& message, const proto::Hello& sender) {
  if (message.has_announcement() && sender.role() == proto::ROLE_SOURCE) {
    if (policy_.announced(sender.id(), decode(message.announcement())) && message.announcement().has_end()) {
      input_ends_[sender.id()] = message.announcement().end();
    }
  } else if (message.has_built() && sender.role() == proto::ROLE_BUILDER) {
    const proto::Built& built = message.built();
    policy_.built(sender.id(), built.slice(), built.bytes(), set_of(built.missing_sources()));
  } else if (message.has_failed() && sender.role() == proto::ROLE_WORKER) {
    const proto::Failed& failure = message.failed();
    if (policy_.failed(sender.id(), failure.slice(), failure.attempt())) errors_[failure.slice()] = failure.cause();
  } else if (message.has_conditions_query()) {
    const io::Conditions* const conditions = configuration_.conditions().find(message.conditions_query());
    if (conditions == nullptr) return false;
    proto::Message reply = outbox_.message();
    *reply.mutable_conditions() = encode(*conditions);
    send(sender.role(), sender.id(), reply);
  } else if (message.has_committed() && sender.role() == proto::ROLE_STORE) {
    note(message.committed(), sender.id());
  } else {
    return false;
  }
  return true;
}

proto::InputEnd Dispatcher::input_end() const {
  // Whether each source counts other things under this name.
  const auto is_own = [this](std::string_view name) {
    using scheduler::Division;
    if (division_ != Division::kOneInput) return division_ == Division::kTimeslices || !name.starts_with("timeslices_");
    return !configuration_.opening().mapping().empty() && io::flesnet::Losses::is_of_one_link(name);
  };
  proto::InputEnd all;
  for (const auto& [source, end] : input_ends_) {
    for (const auto& [name, count] : end.losses()) {
      std::uint64_t& total = (*all.mutable_losses())[name];
      total = is_own(name) ? total + count : std::max(total, count);
    }
    if (!end.fault().empty()) all.set_fault(end.fault());
  }
  return all;
}

void Dispatcher::note(const proto::Committed& commit, std::uint32_t store) {
  const scheduler::Reason reason = decode(commit.reason());
  const std::optional<double> latency_s = policy_.committed(commit.slice(), commit.attempt(), reason);
  if (!commit.summary().empty()) board_.totals(store, commit.summary());
  if (!latency_s) return;
  ++acknowledged_.at(store);
  errors_.erase(commit.slice());
  board_.latency(*latency_s);
  if (outcome_of(reason) == scheduler::Outcome::kFailed) {
    log::warning(log::Slice{commit.slice()}, "Slice {} is set aside after {} tries", commit.slice(), commit.attempt());
  }
}

void Dispatcher::advance() {
  now_ += std::min(std::exchange(step_, {}).seconds(), kLongestStepSeconds);
  policy_.advance(now_);
}

void Dispatcher::hand_over(bool again) {
  const std::uint64_t version = policy_.handover_version();
  const bool is_news = std::exchange(handover_version_, version) != version;
  if (!(is_news || again) || (version == 0 && configuration_.handover().epoch() == 0)) return;
  proto::Message message = outbox_.message();
  proto::Handover& handover = *message.mutable_handover() = encode(policy_.handover());
  handover.set_epoch(outbox_.epoch());
  handover.set_version(version);
  for (std::uint32_t store = 0; store < farm_.stores; ++store) send(proto::ROLE_STORE, store, message);
}

void Dispatcher::give_orders() {
  hand_over();
  const scheduler::Sources excused = policy_.slicer().excused();
  for (const scheduler::Order& order : policy_.take_orders()) {
    std::visit([this](const auto& each) { carry_out(each); }, order);
  }
  for (const std::uint32_t source : policy_.slicer().excused()) {
    if (!excused.contains(source)) log::warning("Slices go on without source {}", source);
  }
}

void Dispatcher::carry_out(const scheduler::ReadOrder& order) {
  proto::Message message = outbox_.message();
  proto::Read& read = *message.mutable_read();
  read.set_announced_until_ns(order.announced_until_ns);
  read.set_needed_until_ns(order.needed_until_ns);
  read.set_cut_until_ns(order.cut_until_ns);
  for (const TimeRange range : order.unneeded) *read.add_unneeded() = proto::encode(range);
  read.set_again(order.again);
  send(proto::ROLE_SOURCE, order.source, message);
}

void Dispatcher::carry_out(const scheduler::BuildOrder& order) {
  proto::Message message = outbox_.message();
  proto::Build& build = *message.mutable_build();
  *build.mutable_slice() = with_conditions(order.slice);
  build.set_estimated(order.slice.estimated);
  for (std::uint32_t source = 0; source < farm_.sources; ++source) {
    if (!order.slice.only || order.slice.only->contains(source))
      (*build.mutable_sources())[source] = endpoint_of(proto::ROLE_SOURCE, source);
  }
  send(proto::ROLE_BUILDER, order.builder, message);
}

void Dispatcher::carry_out(const scheduler::ProcessOrder& order) {
  proto::Message message = outbox_.message();
  proto::Process& process = *message.mutable_process();
  *process.mutable_slice() = with_conditions(order.slice);
  process.set_attempt(order.attempt);
  process.set_builder(order.builder);
  process.set_builder_endpoint(endpoint_of(proto::ROLE_BUILDER, order.builder));
  process.set_store(order.store);
  process.set_store_endpoint(endpoint_of(proto::ROLE_STORE, order.store));
  *process.mutable_settled() = encode(policy_.ledger().watermark());
  if (process.builder_endpoint().empty() || process.store_endpoint().empty()) return;
  send(proto::ROLE_WORKER, order.worker, message);
}

void Dispatcher::carry_out(const scheduler::AbandonOrder& order) {
  proto::Message message = outbox_.message();
  proto::LostSlice& lost = order.builder ? *message.mutable_abandon()->mutable_lost() : *message.mutable_lost();
  *lost.mutable_slice() = with_conditions(order.slice);
  lost.set_outcome(encode(outcome_of(order.reason)));
  lost.set_reason(encode(order.reason));
  if (const auto error = errors_.find(order.slice.number); error != errors_.end()) lost.set_detail(error->second);
  lost.set_attempt(order.attempts);
  if (order.worker) lost.set_worker(*order.worker);
  *lost.mutable_settled() = encode(policy_.ledger().watermark());
  if (!order.builder) return send(proto::ROLE_STORE, order.store, message);
  message.mutable_abandon()->set_store(order.store);
  message.mutable_abandon()->set_store_endpoint(endpoint_of(proto::ROLE_STORE, order.store));
  if (!message.abandon().store_endpoint().empty()) send(proto::ROLE_BUILDER, *order.builder, message);
}

void Dispatcher::carry_out(const scheduler::ReleaseOrder& order) {
  proto::Message message = outbox_.message();
  message.mutable_release()->set_slice(order.slice);
  send(proto::ROLE_BUILDER, order.builder, message);
}

void Dispatcher::carry_out(const scheduler::CancelOrder& order) {
  proto::Message message = outbox_.message();
  message.mutable_release()->set_slice(order.slice);
  send(proto::ROLE_WORKER, order.worker, message);
}

void Dispatcher::carry_out(const scheduler::DismissOrder& order) {
  Roster::Entry* const entry = roster_.find(proto::ROLE_WORKER, order.worker);
  // Another may have taken its id since.
  if (entry == nullptr || policy_.workers().find(order.worker) != nullptr) return;
  proto::Message message = outbox_.message();
  message.mutable_stop()->mutable_closing();
  message.mutable_stop()->set_dismissed(true);
  outbox_.send(*entry, message);
  log::info("{} has drained", entry->name());
  roster_.remove(*entry);
}

proto::Slice Dispatcher::with_conditions(const scheduler::Slice& slice) const {
  proto::Slice message = encode(slice);
  message.set_conditions(configuration_.conditions().checksum_at(slice.core.begin_ns));
  return message;
}

void Dispatcher::send(proto::Role role, std::uint32_t id, proto::Message& message) {
  if (Roster::Entry* const entry = roster_.find(role, id)) outbox_.send(*entry, message);
}

std::string Dispatcher::endpoint_of(proto::Role role, std::uint32_t id) {
  const Roster::Entry* const entry = roster_.find(role, id);
  return entry == nullptr ? "" : entry->hello.endpoint();
}

proto::Closing Dispatcher::closing() const {
  using scheduler::Course;
  proto::Closing closing;
  closing.set_slices(policy_.ledger().tally().slices());
  closing.set_run_seconds(configuration_.run_seconds());
  closing.set_sources(farm_.sources);
  closing.set_builders(farm_.builders);
  for (const auto& [id, engine] : engines_) *closing.add_workers() = engine;
  *closing.mutable_input() = input_end();
  if (policy_.course() == Course::kDraining) closing.set_ending(proto::Closing::ENDING_DRAINED);
  if (policy_.course() == Course::kStopping) closing.set_ending(proto::Closing::ENDING_STOPPED);
  for (std::uint32_t source = 0; source < farm_.sources && policy_.course() == Course::kRunning; ++source) {
    if (policy_.slicer().announced_until_ns(source) != scheduler::kEndOfTime) closing.add_missing_sources(source);
  }
  return closing;
}

}  // namespace fles::farm
