#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "services/scheduler/outbox.hpp"
#include "services/transport/rights.hpp"

namespace fles::farm {

/// The scheduler's socket, which outlasts a run. It deals with observers and with those who lack the ticket, and
/// passes on only what may be followed.
class Front {
 public:
  Front(Socket socket, const Link& link);

  [[nodiscard]] Socket& socket() { return socket_; }
  [[nodiscard]] std::uint64_t ticket() const { return ticket_; }

  /// Whether the message is for the caller to handle. Otherwise it has been answered.
  [[nodiscard]] bool admits(const Received& received, Outbox& outbox);
  /// Logs a command with its sender and its outcome, and sends that.
  void answer(const Received& command, const proto::Answer& answer, Outbox& outbox);
  void refuse(std::string_view cause);

  /// True once after an observer has come.
  [[nodiscard]] bool take_new_observer() { return std::exchange(has_new_observer_, false); }
  [[nodiscard]] bool has_observers() const { return !observers_.empty(); }
  void publish(proto::Status status, Outbox& outbox);

 private:
  Socket socket_;
  RightsCheck rights_;
  std::uint64_t ticket_;
  std::set<Peer> observers_;
  bool has_new_observer_ = false;
  std::string metrics_url_;
  std::uint64_t messages_refused_ = 0;
};

}  // namespace fles::farm
