#pragma once

#include <string>

#include "services/monitor/history.hpp"
#include "services/monitor/view.hpp"

// One line each. docs/how-to/watch-a-farm.md has the keys.
namespace fles::farm {

/// What the page shows, and `fles status --json` prints.
[[nodiscard]] std::string status_json(const View& view, const History& history);
[[nodiscard]] std::string history_json(const History& history);
[[nodiscard]] std::string links_json(const proto::LinkTable& table);
[[nodiscard]] std::string modules_json(const View& view);

}  // namespace fles::farm
