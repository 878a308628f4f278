#pragma once

#include <algorithm>
#include <utility>

namespace fles::scheduler::model {

/// A daemon, or one direction of a link: it does one job at a time, in the order of their coming.
class Server {
 public:
  /// Returns when the job is done.
  double serve(double seconds, double now) {
    booked_s_ += seconds;
    return free_at_ = std::max(free_at_, now) + seconds;
  }
  /// For how long it has been busy since the last call.
  double take_busy_seconds(double now) {
    const double ahead_s = std::max(0.0, free_at_ - now);
    return std::exchange(booked_s_, ahead_s) - ahead_s;
  }

 private:
  double free_at_ = 0;
  double booked_s_ = 0;
};

class Link : public Server {
 public:
  explicit Link(double gbps) : bytes_per_s_(gbps * 1e9 / 8) {}

  /// Returns when the last byte has passed.
  double carry(double bytes, double now) { return serve(bytes / bytes_per_s_, now); }

 private:
  double bytes_per_s_;
};

}  // namespace fles::scheduler::model
