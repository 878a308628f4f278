#include "services/runtime/signals.hpp"

#include <atomic>
#include <csignal>
#include <string>

namespace fles::farm {
namespace {

std::atomic<int> noted_signal = 0;
std::atomic<int> drains = 0;
std::atomic<bool> end_of_input = false;
std::atomic<void (*)(int)> on_second_interrupt = SIG_DFL;

}  // namespace

Interrupted::Interrupted(int signal)
    : std::runtime_error(signal == SIGINT ? "interrupted" : "stopped by signal " + std::to_string(signal)),
      signal_(signal) {}

void defer_stop_signals() {
  const auto note = [](int signal) { noted_signal = signal; };
  std::signal(SIGINT, note);
  std::signal(SIGTERM, note);
  // nohup's wish stands.
  if (std::signal(SIGHUP, note) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);
}

void end_input_on_interrupt() {
  // A source of a service calls it for each run.
  if (static std::atomic<bool> is_set; is_set.exchange(true)) return;
  on_second_interrupt = std::signal(SIGINT, [](int /*signal*/) {
    end_of_input = true;
    std::signal(SIGINT, on_second_interrupt);
  });
}

bool input_should_end() { return end_of_input; }

void drain_on(int signal) {
  std::signal(signal, [](int /*signal*/) { ++drains; });
}

void request_drain() { ++drains; }

int drain_requests() { return drains; }

void check_stop_signals() {
  if (noted_signal != 0) throw Interrupted(noted_signal);
}

}  // namespace fles::farm
