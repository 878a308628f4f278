#pragma once

#include <cstdint>
#include <vector>

#include "reco/data/events.hpp"
#include "scheduler/policy.hpp"
#include "services/scheduler/outbox.hpp"
#include "services/scheduler/roster.hpp"

namespace fles::farm {

/// Translates between the policy and the wire: daemons' messages become its events, and its orders become messages.
class Dispatcher {
 public:
  Dispatcher(const Config& config, WindowGrid windows, Roster& roster, Outbox& outbox);

  /// Call it once, when all sources have joined and it is known what they send.
  void begin_run();
  /// Starts a daemon, and gives the policy its credit.
  void enlist(Roster::Entry& entry);
  /// Tells the policy what a daemon has done. False if that makes no sense.
  [[nodiscard]] bool follow(const proto::Message& message, const proto::Hello& sender);
  void give_orders();

  [[nodiscard]] bool finished() const { return policy_.finished(); }
  /// Sets the figures of the open slices and of what is committed.
  void report(proto::Status& status) const;
  /// Sets the number of slices, the workers' engines and how the input has ended.
  void report(proto::Closing& closing) const;

 private:
  void note(const proto::InputEnd& end);
  void carry_out(const scheduler::ReadOrder& order);
  void carry_out(const scheduler::BuildOrder& order);
  void carry_out(const scheduler::ProcessOrder& order);
  void carry_out(const scheduler::ReleaseOrder& order);
  void send(proto::Role role, std::size_t id, const proto::Message& message);

  Roster& roster_;
  Outbox& outbox_;
  scheduler::Plan plan_;
  scheduler::Policy policy_;
  std::vector<Roster::Entry*> workers_;  ///< By the policy's numbers. Its numbers for builders are their ids.
  SelectionCounts counts_;
  proto::InputEnd input_end_;
  std::uint64_t hits_ = 0;
  std::uint64_t candidates_ = 0;
  std::uint64_t windows_flagged_ = 0;
};

}  // namespace fles::farm
