#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reco/exec/stopwatch.hpp"
#include "scheduler/policy.hpp"
#include "services/scheduler/outbox.hpp"
#include "services/scheduler/roster.hpp"
#include "services/scheduler/run_configuration.hpp"
#include "services/scheduler/status.hpp"

namespace fles::farm {

/// Translates between the policy and the wire: daemons' messages become its events, and its orders become messages.
class Dispatcher {
 public:
  /// The configuration must be open.
  Dispatcher(const Config& config, const RunConfiguration& configuration, scheduler::Ledger ledger, Roster& roster,
             Outbox& outbox, StatusBoard& board);

  /// Why a store may not come back, if so.
  [[nodiscard]] std::optional<std::string> objection_to(const proto::Hello& hello) const;
  /// Starts a daemon, and gives the policy its credit.
  void enlist(Roster::Entry& entry);
  void send_start(Roster::Entry& entry);
  /// Gives its slices to others. If it has `died`, they may be to blame.
  void lose(const Roster::Entry& entry, bool died);
  /// Tells the policy what a daemon has done. False if that makes no sense.
  [[nodiscard]] bool follow(const proto::Message& message, const proto::Hello& sender);
  /// Tells the policy the time.
  void advance();
  /// Tells the stores what a successor must know, if that has changed or `again`.
  void hand_over(bool again = false);
  void give_orders();

  [[nodiscard]] scheduler::Policy& policy() { return policy_; }
  /// Of a policy that has finished.
  [[nodiscard]] proto::Closing closing() const;

 private:
  [[nodiscard]] proto::InputEnd input_end() const;
  void note(const proto::Committed& commit, std::uint32_t store);
  void carry_out(const scheduler::ReadOrder& order);
  void carry_out(const scheduler::BuildOrder& order);
  void carry_out(const scheduler::ProcessOrder& order);
  void carry_out(const scheduler::AbandonOrder& order);
  void carry_out(const scheduler::ReleaseOrder& order);
  void carry_out(const scheduler::CancelOrder& order);
  void carry_out(const scheduler::DismissOrder& order);
  [[nodiscard]] proto::Slice with_conditions(const scheduler::Slice& slice) const;
  /// To a daemon that has been lost since the order was made, nothing is sent.
  void send(proto::Role role, std::uint32_t id, proto::Message& message);
  [[nodiscard]] std::string endpoint_of(proto::Role role, std::uint32_t id);

  Config::Farm farm_;
  scheduler::Division division_;
  const RunConfiguration& configuration_;
  Roster& roster_;
  Outbox& outbox_;
  StatusBoard& board_;
  scheduler::Policy policy_;
  Stopwatch step_;
  double now_ = 0;
  std::uint64_t handover_version_ = 0;
  std::vector<std::uint64_t> acknowledged_;              ///< How many slices each store must have.
  std::map<std::uint64_t, std::string> errors_;          ///< The latest of each open slice that has had one.
  std::map<std::uint32_t, proto::Engine> engines_;       ///< Of all workers that have taken part.
  std::map<std::uint32_t, proto::InputEnd> input_ends_;  ///< By source.
};

}  // namespace fles::farm
