#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "qa/result.hpp"
#include "reco/settings.hpp"

namespace fles::qa {

/// Why something was not found.
struct Cause {
  std::string stage;
  std::string cut;       ///< Its name in the settings or the menu, or a few words.
  std::string values{};  ///< Only where they are asked for.
};

/// How the result was made.
struct Replay {
  const Truth& truth;
  const Result& result;
  Setup setup;
  Settings settings;
};

/// Finds between a value that `passes` and one that does not where it begins to, to about 1%.
[[nodiscard]] double least_passing(double failing, double passing, const std::function<bool(double)>& passes);

/// For particles that have no track. It runs the finder on each one's hits alone, with ever more of its cuts in force.
[[nodiscard]] std::vector<Cause> why_not_tracked(const Replay& replay, std::span<const Index> particles,
                                                 bool with_values);

}  // namespace fles::qa
