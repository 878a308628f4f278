#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "proto/wire.pb.h"
#include "reco/data/time.hpp"
#include "services/config/config.hpp"
#include "services/runtime/ticker.hpp"
#include "services/transport/socket.hpp"

namespace fles::farm {

/// What a daemon has done so far. Any of its threads may add to it.
struct Figures {
  std::atomic<std::uint64_t> slices;
  std::atomic<std::uint64_t> hits;
  std::atomic<std::uint64_t> tracks;
  std::atomic<std::uint64_t> bytes_sent;
  std::atomic<std::uint64_t> messages_refused;
  std::atomic<double> busy_seconds;
  std::atomic<double> input_silent_seconds;
  std::atomic<std::shared_ptr<const proto::Verdict>> alignment;
  std::atomic<std::shared_ptr<const proto::Report>> of_role;  ///< Further fields of its heartbeats.
};

/// What a role does in a run. A Member calls it, from one thread.
class RoleHandler {
 public:
  RoleHandler() = default;
  RoleHandler(const RoleHandler&) = delete;
  RoleHandler& operator=(const RoleHandler&) = delete;
  virtual ~RoleHandler() = default;

  /// The daemon is about to join, perhaps again. The orders that it has had are void, and no message comes until it
  /// has joined.
  virtual void prepare(proto::Hello& hello) = 0;
  /// It has joined.
  virtual void begin() {}
  /// Adds the sockets on which its peers' messages come.
  virtual void list(std::vector<Socket*>& sockets) = 0;
  /// False, or a FormatError, has the message counted as refused.
  [[nodiscard]] virtual bool handle(const Received& received) = 0;
  /// Does a short piece of its own work, joined or not, and says when there may be more.
  [[nodiscard]] virtual std::chrono::milliseconds work() { return kTick; }
  /// No slice with a lower number is needed any more.
  virtual void forget_below(std::uint64_t /*slice*/) {}
  /// The run has ended well.
  virtual void close(const proto::Closing& /*closing*/) {}
};

/// What sources, builders, workers and stores have in common: joining a run, heartbeats, joining again whenever a
/// scheduler does not know them, and leaving.
class Member {
 public:
  /// Without an id, the scheduler gives one.
  Member(const Config& config, proto::Role role, std::optional<std::uint32_t> id);

  /// What the scheduler will be told. Fill it in before take_part().
  [[nodiscard]] proto::Hello& hello() { return hello_; }

  /// Returns when the run has ended, or a worker has drained. If the handler throws, the scheduler is told why.
  /// Throws RunFailed if that fails the run, or if the run fails elsewhere.
  void take_part(RoleHandler& handler);

  [[nodiscard]] bool joined() const { return joined_; }
  /// Of the latest joining.
  [[nodiscard]] const proto::Start& start() const { return start_; }
  [[nodiscard]] const proto::Opening& opening() const { return start_.opening(); }
  /// A core with all that a slice needs around it.
  [[nodiscard]] TimeRange with_halo(const proto::Range& core) const;
  [[nodiscard]] bool carries_digis() const { return opening().has_digi_halo_ns(); }
  [[nodiscard]] std::uint32_t id() const { return hello_.id(); }
  /// Those of a slice in the message that is being handled. Null if it has none.
  [[nodiscard]] std::shared_ptr<const io::Conditions> conditions_of(const proto::Slice& slice) const;
  [[nodiscard]] Figures& figures() { return figures_; }

  /// An empty message of this run, epoch and session, with the ticket.
  [[nodiscard]] proto::Message message() const;
  void tell_scheduler(const proto::Message& message) { control_.send(message); }

 private:
  void serve(RoleHandler& handler);
  void tick();
  void greet(RoleHandler& handler, const proto::Message& rejoin);
  void obey(RoleHandler& handler, const Received& received);
  void hear_peers(RoleHandler& handler);
  void pass_on(RoleHandler& handler, const Received& received);
  /// False if the message must wait for them.
  [[nodiscard]] bool has_conditions_for(const Received& received);
  void take(RoleHandler& handler, const proto::Conditions& conditions);
  void refuse(std::string_view cause);
  void send_hello();
  void send_heartbeats(const std::stop_token& stop) const;
  [[nodiscard]] proto::Message report() const;
  [[nodiscard]] bool wants_to_leave() const;

  std::string scheduler_;
  Link link_;
  Config::Farm farm_;
  Socket control_;
  proto::Hello hello_;
  proto::Start start_;
  /// The thread of the heartbeats reads these and the id, so they are changed under the lock.
  mutable std::mutex identity_;
  std::uint64_t run_ = 0;
  std::uint64_t epoch_ = 0;
  std::uint64_t session_ = 0;
  std::uint64_t ticket_ = 0;
  bool joined_ = false;
  bool ended_ = false;
  Figures figures_{};
  std::atomic<std::uint64_t> handshakes_refused_ = 0;
  std::deque<std::pair<std::uint64_t, std::shared_ptr<const io::Conditions>>>
      conditions_;  ///< The latest, by checksum.
  std::vector<Received> waiting_for_conditions_;
  Stopwatch asked_;  ///< For those.
  std::vector<Socket*> sockets_;
  Ticker ticker_;
  int silent_ticks_ = 0;
};

/// Not zero, and in all likelihood unlike any other that is ever drawn.
[[nodiscard]] std::uint64_t draw_name();

}  // namespace fles::farm
