#pragma once

#include <stdexcept>

namespace fles::farm {

class Interrupted : public std::runtime_error {
 public:
  explicit Interrupted(int signal);
  [[nodiscard]] int signal() const { return signal_; }

 private:
  int signal_;
};

/// For a process that has something to tidy: from now on SIGINT, SIGTERM and SIGHUP are only noted.
void defer_stop_signals();

/// For a process with an endless input: the first SIGINT only asks for the end of that input. A second one is noted
/// if defer_stop_signals() is in force, and is otherwise fatal.
void end_input_on_interrupt();
[[nodiscard]] bool input_should_end();

/// From now on this signal only asks for a drain.
void drain_on(int signal);
/// As if such a signal had come.
void request_drain();
/// How many have come.
[[nodiscard]] int drain_requests();

/// Throws Interrupted if one has come.
void check_stop_signals();

}  // namespace fles::farm
