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

/// Throws Interrupted if one has come.
void check_stop_signals();

}  // namespace fles::farm
