#pragma once

#include <nlohmann/json.hpp>

#include "services/monitor/view.hpp"

// Links and modules as JSON. docs/how-to/watch-a-farm.md has the keys.
namespace fles::farm {

/// Their size is bounded.
[[nodiscard]] nlohmann::ordered_json link_summary(const proto::LinkHealth& health);
[[nodiscard]] nlohmann::ordered_json module_summary(const View& view);

/// A column for each figure, with a row for every link or module.
[[nodiscard]] nlohmann::ordered_json link_columns(const proto::LinkTable& table);
[[nodiscard]] nlohmann::ordered_json module_columns(const View& view);

}  // namespace fles::farm
