#include "services/scheduler/roster.hpp"

#include <fmt/core.h>

#include "services/runtime/ticker.hpp"
#include "services/transport/roles.hpp"

namespace fles::farm {
namespace {

/// A broken link counts only so much later: when the daemon's last words have been read, and if no heartbeat shows
/// that it is reconnecting.
constexpr int kTicksAfterBreak = 2;

}  // namespace

std::string Roster::Entry::name() const { return name_of(hello.role(), hello.id()); }

std::uint32_t Roster::fresh_worker_id() {
  while (entries_.contains({proto::ROLE_WORKER, next_worker_id_})) ++next_worker_id_;
  return next_worker_id_++;
}

Roster::Entry& Roster::add(const Peer& peer, std::uint64_t session, const proto::Hello& hello) {
  if (Entry* const earlier = find(hello.role(), hello.id())) mark_lost(*earlier);
  Entry& entry =
      entries_[{hello.role(), hello.id()}] = {.peer = peer, .session = session, .hello = hello, .report = {}};
  entry.report.set_role(hello.role());
  entry.report.set_id(hello.id());
  by_session_[session] = &entry;
  ++present_[hello.role()];
  return entry;
}

void Roster::mark_lost(Entry& entry) {
  if (std::exchange(entry.state, State::kLost) == State::kLost) return;
  by_session_.erase(entry.session);
  --present_[entry.hello.role()];
}

void Roster::remove(Entry& entry) {
  mark_lost(entry);
  entries_.erase({entry.hello.role(), entry.hello.id()});
}

std::optional<std::string> Roster::count_silence(Entry& entry) const {
  ++entry.silent_ticks;
  if (!entry.connected && entry.silent_ticks > kTicksAfterBreak) return "has gone";
  if (entry.silent_ticks <= farm_.timeout_s * kTicksPerSecond) return std::nullopt;
  return fmt::format("has been silent for {} s", farm_.timeout_s);
}

Roster::Entry* Roster::find(std::uint64_t session) {
  const auto found = by_session_.find(session);
  return found == by_session_.end() ? nullptr : found->second;
}

Roster::Entry* Roster::find(proto::Role role, std::uint32_t id) {
  const auto found = entries_.find({role, id});
  return found == entries_.end() || found->second.state == State::kLost ? nullptr : &found->second;
}

std::uint32_t Roster::configured(proto::Role role) const {
  switch (role) {
    case proto::ROLE_SOURCE:
      return farm_.sources;
    case proto::ROLE_BUILDER:
      return farm_.builders;
    case proto::ROLE_WORKER:
      return farm_.workers;
    case proto::ROLE_STORE:
      return farm_.stores;
    default:
      return 0;
  }
}

std::uint32_t Roster::present(proto::Role role) const {
  const auto found = present_.find(role);
  return found == present_.end() ? 0 : found->second;
}

std::string Roster::missing() const {
  std::string text;
  for (const auto role : {proto::ROLE_SOURCE, proto::ROLE_BUILDER, proto::ROLE_WORKER, proto::ROLE_STORE}) {
    if (present(role) >= configured(role)) continue;
    const std::uint32_t count = configured(role) - present(role);
    text += fmt::format("{}{} {}{}", text.empty() ? "" : ", ", count, name_of(role), count == 1 ? "" : "s");
  }
  return text;
}

}  // namespace fles::farm
