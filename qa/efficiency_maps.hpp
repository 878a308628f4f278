#pragma once

#include <array>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "qa/result.hpp"
#include "qa/true_decays.hpp"

namespace fles::qa {

/// Of the prompt particles of one kind, by their true rapidity and transverse momentum.
struct EfficiencyMap {
  static constexpr double kRapidityStep = 0.25;
  static constexpr double kPtStep = 0.25;  ///< GeV

  struct Cell {
    std::size_t generated = 0, findable = 0, found = 0;
  };

  std::string name;  ///< Of a species or a channel.
  std::int64_t pdg;
  bool embedded;
  std::map<std::array<int, 2>, Cell> cells{};  ///< By the steps of their lower edges.
};

/// Those that are not empty.
[[nodiscard]] std::vector<EfficiencyMap> efficiency_maps(const Truth& truth, const Result& result,
                                                         std::span<const TrueChannel> channels);

}  // namespace fles::qa
