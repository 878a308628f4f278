#pragma once

#include <stdexcept>

namespace fles::farm {

/// The run has failed, or has turned this daemon away. Unlike after other errors, restarting it is of no use.
class RunFailed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  static constexpr int kExitStatus = 3;
  /// Ends the message of a run that has done all that there was of its input.
  static constexpr const char* kAfterCutInput = "; the stores have what came before that";
};

}  // namespace fles::farm
