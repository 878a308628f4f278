#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

#include "proto/wire.pb.h"
#include "services/config/config.hpp"
#include "services/transport/socket.hpp"

namespace fles::farm {

/// The daemons that have joined the scheduler.
class Roster {
 public:
  enum class State {
    kWaiting,  ///< For the run to start.
    kActive,
    kLost,  ///< It keeps its entry until it is replaced.
  };
  struct Entry {
    Peer peer;
    std::uint64_t session = 0;
    proto::Hello hello;
    proto::Report report;  ///< The latest.
    State state = State::kWaiting;
    int silent_ticks = 0;
    bool connected = true;
    std::uint64_t heartbeats = 0;
    /// Another process that wants this id, and the number of heartbeats when it first asked.
    std::pair<std::uint64_t, std::uint64_t> rival{};

    [[nodiscard]] std::string name() const;
  };
  /// In order of role, then of id.
  using Entries = std::map<std::pair<proto::Role, std::uint32_t>, Entry>;

  explicit Roster(Config::Farm farm) : farm_(std::move(farm)) {}

  /// One that nobody has had.
  [[nodiscard]] std::uint32_t fresh_worker_id();
  /// Replaces any entry with its role and id.
  Entry& add(const Peer& peer, std::uint64_t session, const proto::Hello& hello);
  /// Its session is forgotten, so it has to join again.
  void mark_lost(Entry& entry);
  void remove(Entry& entry);
  /// Counts a tick of silence. Says why the daemon must be taken for lost, if so.
  [[nodiscard]] std::optional<std::string> count_silence(Entry& entry) const;

  [[nodiscard]] Entry* find(std::uint64_t session);
  /// Not a lost one.
  [[nodiscard]] Entry* find(proto::Role role, std::uint32_t id);
  [[nodiscard]] Entries& entries() { return entries_; }
  [[nodiscard]] const Entries& entries() const { return entries_; }

  [[nodiscard]] std::uint32_t configured(proto::Role role) const;
  [[nodiscard]] std::uint32_t present(proto::Role role) const;
  /// The configured daemons that are not there, such as "1 source, 2 workers".
  [[nodiscard]] std::string missing() const;

 private:
  Config::Farm farm_;
  Entries entries_;
  std::unordered_map<std::uint64_t, Entry*> by_session_;
  std::map<proto::Role, std::uint32_t> present_;
  std::uint32_t next_worker_id_ = 0;
};

}  // namespace fles::farm
