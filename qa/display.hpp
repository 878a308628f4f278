#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "qa/truth.hpp"

namespace fles::qa {

/// Without a choice, the display takes the time range of so many first hits.
inline constexpr std::size_t kDefaultDisplayHits = 250'000;

/// The steps in which the display's numbers count.
inline constexpr double kDisplayLengthStep = 0.01;     // cm
inline constexpr double kDisplayTimeStep = 0.05;       // ns
inline constexpr double kDisplayMomentumStep = 0.001;  // GeV

/// A time range in the set's own times. An end that is unset is that of the set.
struct DisplayRange {
  std::optional<Time> begin, end;
};

/// Reads "BEGIN:END" in ns, either of which may be left out, or "all". Throws std::invalid_argument.
[[nodiscard]] DisplayRange parse_display_range(std::string_view text);

/// What the event display can draw. Times count from the epoch.
struct Scene {
  /// In the order in which page/display.js lists them.
  enum PathKind { kTrack, kGhost, kLostParticle, kShortTrack };
  struct Path {
    PathKind kind;
    double time;
    double momentum;  ///< Zero if it is unknown.
    std::int64_t pdg;
    List<Index> hits;
  };
  struct Collision {
    double time;
    std::size_t tracks;
  };

  [[nodiscard]] double since_epoch(Time time) const { return static_cast<double>(time.ns - epoch_ns) + time.fraction; }
  [[nodiscard]] double time_of(Index hit) const { return since_epoch(hits[hit].time); }
  [[nodiscard]] bool is_in_tracker(Index hit) const { return hits[hit].station < setup.stations.size(); }

  const Setup& setup;
  bool has_truth;
  std::int64_t epoch_ns;
  std::span<const Hit> hits;
  std::function<bool(Index)> is_fake;  ///< Without truth: whether it is on no track.
  std::function<List<Path>(double, double)> paths_between;
  List<Collision> collisions;
  // Of the whole set, of which `hits` may be a part.
  std::size_t all_hits;
  TimeRange all_times{};
};

/// A range of a scene, packed for the page.
struct Display {
  /// Throws std::invalid_argument if a chosen range holds no hit.
  Display(const Scene& scene, const std::optional<DisplayRange>& choice);

  bool has_truth;
  std::int64_t epoch_ns;
  const Setup& setup;
  double begin = 0, end = 0;
  std::string limit;                ///< What it holds and how to see the rest. Empty if it holds all.
  std::vector<double> half_frames;  ///< For each station, how far a pixel hit's frame reaches from its time; else 0.
  /// Lists of whole numbers by name, each as zigzag varints in base64. page/display.js reads them.
  std::map<std::string, std::string> columns;
};

}  // namespace fles::qa
