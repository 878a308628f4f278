#pragma once

#include <cstdint>
#include <functional>
#include <random>
#include <utility>
#include <vector>

#include "scheduler/model/event_queue.hpp"

namespace fles::scheduler::test {

/// A process, as far as faults and messages are concerned.
struct Process {
  enum class Life { kUp, kFrozen, kDead };

  Life life = Life::kUp;
  std::uint64_t session = 0;  ///< New whenever it joins or dies. Zero: it has not joined.
  std::uint64_t epoch = 0;
  std::vector<model::EventQueue::Action> unread{};  ///< What has come while it was frozen.

  [[nodiscard]] bool up() const { return life == Life::kUp; }
};

/// Time, chance, and links that lose, repeat, delay and so reorder messages.
class Network {
 public:
  using Action = model::EventQueue::Action;

  explicit Network(std::uint64_t seed) : engine_(seed) {}

  // The standard's distributions differ between libraries, and a seed must mean one history.
  int from(int low, int high) { return low + static_cast<int>(engine_() % static_cast<std::uint64_t>(high - low + 1)); }
  bool one_in(int count) { return count > 0 && from(1, count) == 1; }
  double up_to(double most) { return most * from(1, 1000) / 1000; }

  /// Something that a process does by itself, unless its session is over by then.
  void later(Process& process, double delay_s, Action action) {
    event_queue.after(delay_s, [this, &process, session = process.session, action = std::move(action)]() mutable {
      if (process.session != session || session == 0) return;
      if (process.up()) return action();
      process.unread.emplace_back([this, &process, session, action = std::move(action)] {
        if (process.session == session) later(process, 0, action);
      });
    });
  }

  void send(const Process& sender, Process& receiver, const Action& action) {
    if (sender.epoch != receiver.epoch || one_in(rarity)) return;
    for (int copies = one_in(rarity) ? 2 : 1; copies > 0; --copies) {
      later(receiver, up_to(one_in(rarity) ? kLongestDelaySeconds : kUsualDelaySeconds), action);
    }
  }

  model::EventQueue event_queue;
  int rarity = 0;  ///< One message in so many is lost, one repeated and one late. Zero: none.

 private:
  static constexpr double kUsualDelaySeconds = 0.03;
  static constexpr double kLongestDelaySeconds = 8;

  std::mt19937_64 engine_;
};

}  // namespace fles::scheduler::test
