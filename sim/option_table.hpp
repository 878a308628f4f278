#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/options.hpp"

namespace fles::sim {

/// A part of SimulationOptions that the command line and configuration files can set.
struct NamedOption {
  std::string_view name;   ///< Such as "noise-hz".
  std::string_view value;  ///< Its form, for the help. Empty: a switch, which takes "true" or "false".
  std::string_view group;
  std::string meaning;
  /// A list, which has commas between its items, is added to. Throws std::invalid_argument.
  std::function<void(SimulationOptions&, const std::string&)> set;
  /// What `set` takes to give the present value; empty if that is unset.
  std::function<std::string(const SimulationOptions&)> get;

  [[nodiscard]] bool is_list() const { return value.ends_with("..."); }
};

/// All that change the stream.
[[nodiscard]] const std::vector<NamedOption>& named_options();

}  // namespace fles::sim
