#pragma once

#include <string>

#include "proto/status.pb.h"
#include "services/config/config.hpp"

namespace fles::farm {

/// Shows on standard output how a run is going: on a terminal in one line that is rewritten, elsewhere in a new line
/// now and then.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// For `fles status` and `fles ctl`.
  void name_scheduler(const Config::Scheduler& scheduler);
  void show(const proto::Status& status);

 private:
  std::string scheduler_;
  bool on_terminal_;
  bool introduced_ = false;
  std::string metrics_url_;  ///< As last shown. A restarted monitor has another.
  bool line_open_ = false;
  bool ended_ = false;
  double shown_at_seconds_ = 0;
};

}  // namespace fles::farm
