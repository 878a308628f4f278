#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "io/menu_file.hpp"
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

  Roster(const Config& config, const Setup& setup, const io::MenuFile& menu);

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
  /// Set if the sources that have joined send digis.
  [[nodiscard]] std::optional<std::int64_t> digi_halo_ns() const;
  /// What a daemon needs to know to start.
  [[nodiscard]] proto::Start start(proto::Role role) const;
  [[nodiscard]] const proto::Legend& legend() const { return legend_; }

 private:
  [[nodiscard]] const proto::Hello* any_source() const;
  [[nodiscard]] std::uint32_t configured(proto::Role role) const;

  Config::Farm farm_;
  WindowGrid windows_;
  std::uint64_t setup_checksum_;
  std::string finder_;  ///< As describe_finder() gives it.
  std::uint64_t menu_checksum_;
  proto::Legend legend_;
  Entries entries_;
  std::map<Peer, Entry*> by_peer_;
};

}  // namespace fles::farm
