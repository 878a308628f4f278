#pragma once

#include <string>

#include "services/scheduler/front.hpp"
#include "services/scheduler/run_configuration.hpp"

namespace fles::farm {

/// A run whose files the scheduler has read.
struct PreparedRun {
  PreparedRun(Config of_run, const SchedulerOptions& options);
  PreparedRun(const PreparedRun&) = delete;
  PreparedRun& operator=(const PreparedRun&) = delete;
  ~PreparedRun() = default;

  /// Takes it to its end. Throws RunFailed or Interrupted.
  void conduct(Front& front);

  Config config;
  Setup setup;
  io::MenuFile menu;
  RunConfiguration configuration;
  std::string files;  ///< What a service hands out.
};

/// Listens, and sets what the scheduler's signals mean.
[[nodiscard]] Front open_front(const Config& config, const SchedulerOptions& options);

}  // namespace fles::farm
