#pragma once

#include <string>

#include "services/monitor/history.hpp"
#include "services/monitor/view.hpp"

namespace fles::farm {

/// What `fles status` prints.
[[nodiscard]] std::string status_text(const View& view, const History& history);

/// The live page of the monitor that serves the status's metrics, or nothing.
[[nodiscard]] std::string page_url(const proto::Status& status);

}  // namespace fles::farm
