#pragma once

#include <string>
#include <vector>

#include "scheduler/model/sizing.hpp"

namespace fles::scheduler::model {

inline constexpr int kPlanFormatVersion = 1;

/// Farms that differ only in their nodes.
struct Report {
  Design design{};
  Goal goal{};
  // Where each cost comes from.
  std::string core_origin = "default, measured from raw data";
  std::string gpu_origin = core_origin;
  std::string scheduler_origin = "default, measured";
  /// For each Role.
  std::vector<std::string> rate_origins = std::vector(kRoleNames.size(), scheduler_origin);
  std::vector<std::string> message_origins = rate_origins;
  std::vector<Forecast> farms{};
};

[[nodiscard]] std::string to_text(const Report& report);
[[nodiscard]] std::string to_json(const Report& report);

}  // namespace fles::scheduler::model
