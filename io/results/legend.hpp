#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/setup/menu_file.hpp"
#include "reco/data/events.hpp"

namespace fles::io {

/// What a result needs of its menu. Stored with the result, it names bits, channels and counts even for a program
/// that would no longer accept that menu.
struct Legend {
  struct Line {
    std::string name;
    std::uint32_t prescale;
  };
  struct Channel {
    std::string name;
    std::vector<std::string> steps;  ///< Of its cut flow.
  };

  std::string menu_text{};
  Keep keep = Keep::kAll;
  std::vector<Line> lines{};
  std::vector<Channel> channels{};
  std::optional<AnalysisSettings> analysis{};  ///< Its code and parameters may be missing.
};

[[nodiscard]] inline Legend legend_of(const MenuFile& file) {
  Legend legend{file.text, file.menu.keep};
  for (const Line& line : file.menu.lines) legend.lines.push_back({line.name, line.prescale});
  for (const Channel& channel : file.menu.channels) legend.channels.push_back({channel.name, cut_flow_steps(channel)});
  legend.analysis = file.menu.analysis;
  return legend;
}

/// Zeros in the menu's shape, which a run without slices must report too.
[[nodiscard]] inline SelectionCounts no_counts(const Legend& legend) {
  SelectionCounts counts;
  counts.lines.resize(legend.lines.size());
  for (const Legend::Channel& channel : legend.channels) counts.cut_flows.emplace_back(channel.steps.size());
  return counts;
}

}  // namespace fles::io
