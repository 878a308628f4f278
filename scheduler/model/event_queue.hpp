#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <tuple>
#include <utility>
#include <vector>

namespace fles::scheduler::model {

/// The clock of a discrete-event model, in seconds, and what is yet to happen.
class EventQueue {
 public:
  using Action = std::function<void()>;

  [[nodiscard]] double now() const { return now_; }

  /// Actions of one time keep their order.
  void at(double time, Action action) {
    events_.push_back({std::max(time, now_), ++count_, std::move(action)});
    std::push_heap(events_.begin(), events_.end(), is_later);
  }
  void after(double delay, Action action) { at(now_ + delay, std::move(action)); }

  /// Goes to the next action and does it. There must be one.
  void step() {
    std::pop_heap(events_.begin(), events_.end(), is_later);
    const Event event = std::move(events_.back());
    events_.pop_back();
    now_ = event.time;
    event.action();
  }

 private:
  struct Event {
    double time;
    std::uint64_t number;
    Action action;
  };

  static bool is_later(const Event& one, const Event& other) {
    return std::tie(one.time, one.number) > std::tie(other.time, other.number);
  }

  std::vector<Event> events_;
  double now_ = 0;
  std::uint64_t count_ = 0;
};

}  // namespace fles::scheduler::model
