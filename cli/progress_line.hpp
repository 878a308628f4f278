#pragma once

#include <string_view>

#include "reco/exec/stopwatch.hpp"

namespace fles::cli {

/// A line on standard error that is rewritten while a job runs, and wiped after it. Pipes and files get nothing.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { wipe(); }

  /// With the time so far. Calls that come too fast for the eye are passed over.
  void show(std::string_view text);
  /// Makes room for other output.
  void wipe();

 private:
  bool on_terminal_;
  bool shown_ = false;
  double next_seconds_ = 0;
  Stopwatch clock_;
};

}  // namespace fles::cli
