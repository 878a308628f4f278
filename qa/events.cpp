// How well tracks are sorted into collisions, and their vertices fitted.

#include <fmt/core.h>

#include <algorithm>

#include "qa/assess.hpp"
#include "qa/plots.hpp"

namespace fles::qa {
namespace {

constexpr std::size_t kPrimariesToBuild = 5;     ///< Findable ones, in a collision that should become an event.
constexpr std::size_t kPrimariesForVertex = 50;  ///< In one whose vertex counts.

Section building(const Truth& truth, const Result& result) {
  List<bool> built(truth.collisions.size());
  std::size_t with_tracks = 0;
  std::size_t split = 0;
  GroupedShare purity;
  for (const FoundEvent& event : result.events) {
    if (event.matched == 0) continue;
    ++with_tracks;
    purity.add(event.from_leader, event.matched);
    if (!event.is_clean()) continue;
    split += built[event.leader] ? 1 : 0;
    built[event.leader] = true;
  }

  List<std::size_t> matched(built.size());
  List<std::size_t> assigned(built.size());
  for (const FoundTrack& track : result.tracks) {
    if (!track.counts || track.particle == kNobody) continue;
    const Index collision = truth.particles[track.particle].collision;
    ++matched[collision];
    assigned[collision] += track.event == kNobody ? 0 : 1;
  }

  std::size_t wanted = 0;
  std::size_t found = 0;
  GroupedShare in_events;
  for (std::size_t collision = 0; collision < built.size(); ++collision) {
    in_events.add(assigned[collision], matched[collision]);
    if (truth.collisions[collision].findable_primaries < kPrimariesToBuild) continue;
    ++wanted;
    found += built[collision] ? 1 : 0;
  }
  return {"Event building",
          {share_of("event_efficiency", "Efficiency", found, wanted,
                    fmt::format("collisions with {}+ findable primaries", kPrimariesToBuild)),
           share_of("event_split_rate", "Split events", split, with_tracks, "events with a matched track"),
           share_of("event_track_purity", "Track purity", purity, "matched tracks in events"),
           share_of("event_track_share", "Tracks in an event", in_events, "matched tracks"),
           count_of("collisions", "Collisions to be built", wanted),
           count_of("all_collisions", "All collisions", truth.collisions.size())}};
}

void add_vertices(const Truth& truth, const Result& result, Report& report) {
  const std::string counted = fmt::format("events with {}+ findable primaries", kPrimariesForVertex);
  Section section{"Primary vertices"};
  Gallery gallery{section.title, "Residuals and pulls are those of " + counted +
                                     ". The resolution is the distance from the truth that 68% stay within."};
  std::size_t most = kPrimariesForVertex;
  for (const Collision& collision : truth.collisions) most = std::max(most, collision.findable_primaries);

  std::vector<Figure> pull_figures;
  std::vector<Plot> residual_plots;
  std::vector<Plot> pull_plots;
  for (std::size_t axis = 0; axis < 4; ++axis) {
    const char name = "xyzt"[axis];
    const bool is_time = name == 't';
    const double scale = is_time ? 1 : 1e4;
    const char* const unit = is_time ? "ns" : "µm";
    List<double> residuals;
    List<double> pulls;
    List<Entry> by_primaries;
    for (const FoundEvent& event : result.events) {
      if (!event.is_clean() || (is_time && !truth.timed)) continue;
      const Collision& collision = truth.collisions[event.leader];
      const double residual = event.vertex[axis] - collision.vertex[axis];
      by_primaries.push_back({static_cast<double>(collision.findable_primaries), scale * residual});
      if (collision.findable_primaries < kPrimariesForVertex) continue;
      residuals.push_back(residual);
      if (event.sigma[axis] > 0) pulls.push_back(residual / event.sigma[axis]);
    }
    section.figures.push_back({fmt::format("vertex_{}_error", name), fmt::format("Resolution, {}", name),
                               is_time ? Quantity::kTime : Quantity::kLength, Sample(residuals).reach(), std::nullopt,
                               residuals.size(), counted});
    pull_figures.push_back({fmt::format("vertex_{}_pull", name), fmt::format("Pull width, {}", name), Quantity::kPull,
                            Sample(pulls).width(), std::nullopt, pulls.size(), counted});

    const std::string quantity = fmt::format("vertex {}", name);
    Plot& plot = gallery.plots.emplace_back(Plot{"Resolution of " + quantity, "findable primaries",
                                                 fmt::format("resolution ({})", unit),
                                                 logarithmic_edges(2, static_cast<double>(most + 1), 9)});
    plot.log_x = true;
    add_profile(plot, "events", by_primaries, &Sample::reach);
    residual_plots.push_back(residual_plot(quantity, unit, scale, residuals, "events"));
    pull_plots.push_back(pull_plot(quantity, pulls, "events"));
  }
  section.figures.insert(section.figures.end(), pull_figures.begin(), pull_figures.end());
  gallery.plots.insert(gallery.plots.end(), residual_plots.begin(), residual_plots.end());
  gallery.plots.insert(gallery.plots.end(), pull_plots.begin(), pull_plots.end());
  report.sections.push_back(std::move(section));
  report.galleries.push_back(std::move(gallery));
}

}  // namespace

void assess_events(const Truth& truth, const Result& result, Report& report) {
  report.sections.push_back(building(truth, result));
  add_vertices(truth, result, report);
}

}  // namespace fles::qa
