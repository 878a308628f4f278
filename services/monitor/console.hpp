#pragma once

#include "proto/wire.pb.h"
#include "services/config/config.hpp"

// What an operator does from a terminal. Both print to standard output, and throw if no scheduler answers within
// `timeout_s`.
namespace fles::farm {

struct StatusOptions {
  bool json = false;
  bool watch = false;  ///< Once a second, until the run ends. Throws if it fails.
};

void show_status(const Config& config, StatusOptions options, int timeout_s);

/// Throws also if the scheduler does not obey.
void send_command(const Config& config, const proto::Control& control, int timeout_s);

}  // namespace fles::farm
