#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "proto/wire.pb.h"
#include "reco/data/time.hpp"
#include "services/config/config.hpp"
#include "services/transport/socket.hpp"

namespace fles::farm {

/// The daemons that have joined the scheduler.
class Roster {
 public:
  struct Entry {
    Peer peer;
    proto::Hello hello;
    proto::Report report;  ///< The latest.
    int silent_ticks = 0;
    bool connected = true;
  };
  /// In order of role, then of id.
  using Entries = std::map<std::pair<proto::Role, std::uint32_t>, Entry>;

  Roster(Config::Farm farm, WindowGrid windows, std::uint64_t setup_checksum, std::string finder)
      : farm_(std::move(farm)), windows_(windows), setup_checksum_(setup_checksum), finder_(std::move(finder)) {}

  /// Why this daemon may not join, if so.
  [[nodiscard]] std::optional<std::string> objection_to(const proto::Hello& hello) const;
  Entry& add(const Peer& peer, const proto::Hello& hello);
  void forget_disconnected();
  /// Counts a tick of silence, and throws if the daemon is lost.
  void count_silence(Entry& entry) const;

  [[nodiscard]] Entry* find(const Peer& peer);
  [[nodiscard]] Entry* find(proto::Role role, std::uint32_t id);
  [[nodiscard]] Entries& entries() { return entries_; }

  /// The daemons that the run still waits for, such as "1 source, 2 workers". Empty if it can start.
  [[nodiscard]] std::string missing() const;
  [[nodiscard]] proto::Start start() const;

 private:
  [[nodiscard]] std::uint32_t configured(proto::Role role) const;

  Config::Farm farm_;
  WindowGrid windows_;
  std::uint64_t setup_checksum_;
  std::string finder_;  ///< As describe_finder() gives it.
  Entries entries_;
  std::map<Peer, Entry*> by_peer_;
};

}  // namespace fles::farm
