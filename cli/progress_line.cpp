#include "cli/progress_line.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

namespace fles::cli {
namespace {

constexpr double kSecondsBetweenUpdates = 0.1;
constexpr const char* kWipe = "\r\033[K";

}  // namespace

ProgressLine::ProgressLine() : on_terminal_(::isatty(STDERR_FILENO) != 0) {}

void ProgressLine::show(std::string_view text) {
  const double seconds = clock_.seconds();
  if (!on_terminal_ || seconds < next_seconds_) return;
  next_seconds_ = seconds + kSecondsBetweenUpdates;
  shown_ = true;
  // A terminal that has gone away must not fail the job.
  std::fputs(fmt::format("{}{:7.1f} s: {}", kWipe, seconds, text).c_str(), stderr);
}

void ProgressLine::wipe() {
  if (std::exchange(shown_, false)) std::fputs(kWipe, stderr);
}

}  // namespace fles::cli
