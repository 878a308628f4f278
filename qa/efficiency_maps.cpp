#include "qa/efficiency_maps.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "qa/assess.hpp"
#include "qa/plots.hpp"
#include "reco/trigger/names.hpp"

namespace fles::qa {
namespace {

/// Whether a particle is findable, and whether it is found.
using Fate = std::function<std::array<bool, 2>(Index)>;

int step_of(double value, double step) {
  constexpr double kFar = 1e6;
  return static_cast<int>(std::floor(std::clamp(value / step, -kFar, kFar)));
}

void add_maps(const Truth& truth, const std::string& name, std::int64_t pdg, double mass, const Fate& fate,
              std::vector<EfficiencyMap>& all) {
  std::array<EfficiencyMap, 2> maps{{{name, pdg, false}, {name, pdg, true}}};
  for (Index i = 0; i < std::ssize(truth.particles); ++i) {
    const Particle& particle = truth.particles[i];
    if (particle.pdg != pdg || !truth.is_prompt(particle) || particle.p() == 0) continue;
    const double pt = std::hypot(particle.momentum[0], particle.momentum[1]);
    const double rapidity = std::asinh(particle.momentum[2] / std::hypot(pt, mass));
    EfficiencyMap::Cell& cell =
        maps[particle.embedded ? 1 : 0]
            .cells[{step_of(rapidity, EfficiencyMap::kRapidityStep), step_of(pt, EfficiencyMap::kPtStep)}];
    const auto [findable, found] = fate(i);
    cell = {cell.generated + 1, cell.findable + (findable ? 1 : 0), cell.found + (found ? 1 : 0)};
  }
  std::ranges::copy_if(maps, std::back_inserter(all), [](const EfficiencyMap& map) { return !map.cells.empty(); });
}

void add_channel_maps(const Truth& truth, const Result& result, Index number, bool anti, const TrueDecays& decays,
                      std::vector<EfficiencyMap>& all) {
  if (decays.empty()) return;
  std::pmr::map<Index, std::array<bool, 2>> fates;
  for (const auto& [particles, decay] : decays) fates[decay.mother] = {decay.findable, false};
  for (const FoundDecay& candidate : result.candidates) {
    if (candidate.channel != number || candidate.anti != anti) continue;
    if (const auto decay = decays.find(candidate.particles); decay != decays.end())
      fates[decay->second.mother][1] = true;
  }
  const Channel& channel = result.menu.channels[number];
  add_maps(
      truth, std::string(anti ? kAnti : "") + channel.name, anti ? -channel.pdg : channel.pdg, channel.mass,
      [&](Index mother) {
        return fates.contains(mother) ? fates.at(mother) : std::array{false, false};
      },
      all);
}

}  // namespace

std::vector<EfficiencyMap> efficiency_maps(const Truth& truth, const Result& result,
                                           std::span<const TrueChannel> channels) {
  std::vector<EfficiencyMap> all;
  const auto of_track = [&](Index i) { return std::array<bool, 2>{truth.particles[i].findable, result.found[i]}; };
  for (const Stable& stable : kStable) {
    for (const int sign : {1, -1})
      add_maps(truth, name_of(stable, sign), std::int64_t{sign} * stable.pdg, stable.mass, of_track, all);
  }
  for (Index c = 0; c < std::ssize(channels); ++c) {
    for (const bool anti : {false, true}) add_channel_maps(truth, result, c, anti, channels[c].of(anti), all);
  }
  return all;
}

void draw_efficiency_maps(const Truth& truth, const Result& result, Report& report) {
  constexpr std::size_t kLeastFound = 100;
  constexpr int kRapidityBins = 20, kPtBins = 10;
  Gallery gallery{"Efficiency maps",
                  "The percentage of the prompt particles in the truth that are found, which includes the acceptance."};
  for (const EfficiencyMap& map : efficiency_maps(truth, result, true_decays(truth, Program(result.menu)))) {
    Plot plot{"Efficiency for " + map.name + (map.embedded ? ", embedded" : ""), "rapidity", "pt (GeV)",
              even_edges(0, kRapidityBins * EfficiencyMap::kRapidityStep, kRapidityBins)};
    plot.y_edges = even_edges(0, kPtBins * EfficiencyMap::kPtStep, kPtBins);
    plot.is_percentage = true;
    plot.note = "from light at 0 to dark at 100%";
    Series series{"found", Series::Style::kDensity,
                  std::vector(std::size_t{kRapidityBins} * kPtBins, Estimate{.value = 0})};
    std::size_t found = 0;
    for (const auto& [steps, cell] : map.cells) {
      const auto [y, pt] = steps;
      if (y < 0 || y >= kRapidityBins || pt >= kPtBins) continue;
      series.bins[y * kPtBins + pt].value = std::round(100 * binomial(cell.found, cell.generated).value);
      found += cell.found;
    }
    plot.series.push_back(std::move(series));
    if (found >= kLeastFound) gallery.plots.push_back(std::move(plot));
  }
  if (!gallery.plots.empty()) report.galleries.push_back(std::move(gallery));
}

}  // namespace fles::qa
