#include "services/scheduler/roster.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "io/legend.hpp"
#include "proto/checksums.hpp"
#include "proto/time.hpp"
#include "reco/ckf/limits.hpp"
#include "services/transport/roles.hpp"
#include "services/transport/ticker.hpp"

namespace fles::farm {
namespace {

proto::Legend encode(const io::Legend& legend) {
  proto::Legend message;
  message.set_menu_text(legend.menu_text);
  message.set_keep_selected(legend.keep == Keep::kSelected);
  for (const auto& [name, prescale] : legend.lines) {
    proto::Legend::Line& line = *message.add_lines();
    line.set_name(name);
    line.set_prescale(prescale);
  }
  for (const auto& [name, steps] : legend.channels) {
    proto::Legend::Channel& channel = *message.add_channels();
    channel.set_name(name);
    channel.mutable_steps()->Add(steps.begin(), steps.end());
  }
  return message;
}

std::optional<std::int64_t> digi_halo_of(const proto::Hello& source) {
  return source.has_digi_halo_ns() ? std::optional(source.digi_halo_ns()) : std::nullopt;
}

std::string_view name_of_keep(bool selected) { return io::name_of(selected ? Keep::kSelected : Keep::kAll); }

}  // namespace

Roster::Roster(const Config& config, const Setup& setup, const io::MenuFile& menu)
    : farm_(config.farm),
      windows_(window_grid(setup)),
      setup_checksum_(proto::checksum_of(setup)),
      finder_(describe_finder(config.worker.settings)),
      menu_checksum_(proto::checksum_of(menu.menu)),
      legend_(encode(io::legend_of(menu))) {}

std::optional<std::string> Roster::objection_to(const proto::Hello& hello) const {
  const proto::Role role = hello.role();
  const std::string name = name_of(role, hello.id());
  if (role != proto::ROLE_WORKER && hello.id() >= configured(role)) {
    return fmt::format("{} is not part of the farm, which has {}s = {}; ids count from 0", name, name_of(role),
                       configured(role));
  }
  if (entries_.contains({role, hello.id()})) return name + " has joined already; give each its own --id";
  if (hello.has_windows() && hello.setup_checksum() != setup_checksum_) {
    return name + " has another setup or field map than the scheduler";
  }
  if (hello.has_windows() &&
      (hello.windows().length_ns() != windows_.length_ns || hello.windows().halo_ns() != windows_.halo_ns)) {
    return name + " has other time windows than the scheduler; run one version of fles everywhere";
  }
  if (role == proto::ROLE_SOURCE && any_source() != nullptr && digi_halo_of(hello) != digi_halo_ns()) {
    return name + " has another kind of input than the other sources";
  }
  if (role == proto::ROLE_WORKER && hello.engine().finder_description() != finder_) {
    return fmt::format("{} has another finder than the scheduler: {} against {}", name,
                       hello.engine().finder_description(), finder_);
  }
  if (role == proto::ROLE_WORKER && hello.menu_checksum() != menu_checksum_) {
    return name + " has another menu than the scheduler";
  }
  if (role == proto::ROLE_WORKER && hello.keep_selected() != legend_.keep_selected()) {
    return fmt::format(R"({} has keep = "{}", and the scheduler "{}")", name, name_of_keep(hello.keep_selected()),
                       name_of_keep(legend_.keep_selected()));
  }
  return std::nullopt;
}

Roster::Entry& Roster::add(const Peer& peer, const proto::Hello& hello) {
  Entry& entry = entries_[{hello.role(), hello.id()}];
  entry.peer = peer;
  entry.hello = hello;
  entry.report.set_role(hello.role());
  entry.report.set_id(hello.id());
  by_peer_[peer] = &entry;
  return entry;
}

void Roster::forget_disconnected() {
  std::erase_if(by_peer_, [](const auto& item) { return !item.second->connected; });
  std::erase_if(entries_, [](const auto& item) { return !item.second.connected; });
}

void Roster::count_silence(Entry& entry) const {
  // A broken link counts only a tick later, when the daemon's last words have been read.
  const bool gone = !entry.connected && entry.silent_ticks > 0;
  if (!gone && ++entry.silent_ticks <= farm_.timeout_s * kTicksPerSecond) return;
  const std::string name = name_of(entry.hello.role(), entry.hello.id());
  throw std::runtime_error(gone ? name + " has gone in mid-run"
                                : fmt::format("{} has been silent for {} s", name, farm_.timeout_s));
}

Roster::Entry* Roster::find(const Peer& peer) {
  const auto found = by_peer_.find(peer);
  return found == by_peer_.end() ? nullptr : found->second;
}

Roster::Entry* Roster::find(proto::Role role, std::uint32_t id) {
  const auto found = entries_.find({role, id});
  return found == entries_.end() ? nullptr : &found->second;
}

std::string Roster::missing() const {
  std::map<proto::Role, std::uint32_t> present;
  for (const auto& [key, entry] : entries_) ++present[key.first];
  std::string text;
  for (const auto role : {proto::ROLE_SOURCE, proto::ROLE_BUILDER, proto::ROLE_WORKER, proto::ROLE_STORE}) {
    if (present[role] >= configured(role)) continue;
    const std::uint32_t count = configured(role) - present[role];
    text += fmt::format("{}{} {}{}", text.empty() ? "" : ", ", count, name_of(role), count == 1 ? "" : "s");
  }
  return text;
}

const proto::Hello* Roster::any_source() const {
  const auto first = entries_.lower_bound({proto::ROLE_SOURCE, 0});
  return first != entries_.end() && first->first.first == proto::ROLE_SOURCE ? &first->second.hello : nullptr;
}

std::optional<std::int64_t> Roster::digi_halo_ns() const {
  return any_source() == nullptr ? std::nullopt : digi_halo_of(*any_source());
}

proto::Start Roster::start(proto::Role role) const {
  proto::Start start;
  *start.mutable_windows() = proto::encode(windows_);
  if (const auto halo_ns = digi_halo_ns()) start.set_digi_halo_ns(*halo_ns);
  for (const auto& [key, entry] : entries_) {
    if (key.first == proto::ROLE_SOURCE) start.add_sources(entry.hello.endpoint());
    if (key.first == proto::ROLE_BUILDER) start.add_builders(entry.hello.endpoint());
    if (key.first == proto::ROLE_STORE) start.add_stores(entry.hello.endpoint());
  }
  if (role == proto::ROLE_STORE) *start.mutable_legend() = legend_;
  return start;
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

}  // namespace fles::farm
