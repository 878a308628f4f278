#pragma once

#include "proto/wire.pb.h"

namespace fles::farm {

/// Shows on standard output how a run is going: on a terminal in one line that is rewritten, elsewhere in a new line
/// now and then.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(const proto::Status& status);

 private:
  bool on_terminal_;
  bool introduced_ = false;
  bool line_open_ = false;
  bool ended_ = false;
  double shown_at_seconds_ = 0;
};

}  // namespace fles::farm
