#include "qa/display.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "io/text/numbers.hpp"

namespace fles::qa {
namespace {

/// In the order in which page/display.js lists them.
enum PathKind { kMatchedTrack, kGhost, kLostParticle, kShortTrack };

struct Path {
  PathKind kind;
  double time;
  double momentum;  ///< Zero if it is unknown.
  std::int64_t pdg;
  List<Index> hits;
};

/// Small numbers take one byte, and a coordinate two.
class PackedColumn {
 public:
  void add(std::int64_t value) {
    auto bits = static_cast<std::uint64_t>(value < 0 ? ~value : value) << 1U | (value < 0 ? 1U : 0U);
    for (; bits >= 0x80; bits >>= 7U) bytes_.push_back(static_cast<std::uint8_t>(bits | 0x80U));
    bytes_.push_back(static_cast<std::uint8_t>(bits));
  }
  void add_change(std::int64_t value) {
    add(value - last_);
    last_ = value;
  }

  [[nodiscard]] std::string base64() const {
    constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::string text;
    for (std::size_t first = 0; first < bytes_.size(); first += 3) {
      const std::size_t count = std::min<std::size_t>(3, bytes_.size() - first);
      std::uint32_t group = 0;
      for (std::size_t i = 0; i < count; ++i) group |= std::uint32_t{bytes_[first + i]} << (16 - 8 * i);
      for (std::size_t i = 0; i < 4; ++i) text += i <= count ? kDigits[group >> (18 - 6 * i) & 63U] : '=';
    }
    return text;
  }

 private:
  std::vector<std::uint8_t> bytes_;
  std::int64_t last_ = 0;
};

std::int64_t steps(double value, double step) { return std::llround(value / step); }

std::vector<double> half_frames_of(const Truth& truth) {
  std::vector<double> halves(truth.setup.stations.size());
  for (Index hit = 0; hit < static_cast<Index>(truth.hits.size()); ++hit) {
    const std::size_t station = truth.hits[hit].station;
    if (!truth.is_in_tracker(hit) || truth.setup.stations[station].sensor != Sensor::kPixels) continue;
    halves[station] = std::max(halves[station], std::sqrt(3.0) * truth.hits[hit].dt);
  }
  return halves;
}

List<Path> paths_between(double begin, double end, const Truth& truth, const Result& result) {
  List<Path> paths;
  const auto is_inside = [&](double time) { return time >= begin && time < end; };
  for (const FoundTrack& track : result.tracks) {
    if (!is_inside(track.state[kT])) continue;
    const bool matched = track.particle != kNobody;
    const double momentum = 1 / std::abs(track.state[kQp]);
    constexpr double kImmeasurable = 1e6;  // GeV
    paths.push_back({!track.counts ? kShortTrack
                     : matched     ? kMatchedTrack
                                   : kGhost,
                     track.state[kT], momentum < kImmeasurable ? momentum : 0,
                     matched ? truth.particles[track.particle].pdg : 0, track.hits});
  }

  const std::size_t tracks = paths.size();
  List<Index> path_of(truth.particles.size(), kNobody);
  for (std::size_t i = 0; i < truth.particles.size(); ++i) {
    const Particle& particle = truth.particles[i];
    if (!particle.findable || result.found[i] || !is_inside(particle.entry_time)) continue;
    path_of[i] = static_cast<Index>(paths.size());
    paths.push_back({kLostParticle, particle.entry_time, particle.p(), particle.pdg, {}});
  }
  for (Index hit = 0; hit < static_cast<Index>(truth.hits.size()); ++hit) {
    for (const Index owner : truth.owners_of(hit)) {
      if (path_of[owner] != kNobody && truth.is_in_tracker(hit)) paths[path_of[owner]].hits.push_back(hit);
    }
  }
  for (Path& lost : std::span(paths).subspan(tracks)) {
    std::ranges::sort(lost.hits, {}, [&](Index hit) { return std::pair(truth.hits[hit].z, hit); });
  }
  std::ranges::stable_sort(paths, {}, &Path::time);
  return paths;
}

}  // namespace

DisplayRange parse_display_range(std::string_view text) {
  if (text == "all") return {};
  const auto fail = [&](const char* cause) { throw std::invalid_argument(fmt::format("{} {}", text, cause)); };
  constexpr const char* kNoRange = "is neither BEGIN:END in ns, such as 2000:5000, nor all";
  const auto time_of = [&](std::string_view word) -> std::optional<Time> {
    if (io::trimmed(word).empty()) return std::nullopt;
    Time time{};
    if (!io::parse_number(word, time)) fail(kNoRange);
    return time;
  };
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) fail(kNoRange);
  const DisplayRange range{time_of(text.substr(0, colon)), time_of(text.substr(colon + 1))};
  const auto order = [](Time time) { return std::pair(time.ns, time.fraction); };
  if (range.begin && range.end && order(*range.begin) >= order(*range.end)) fail("does not end after it begins");
  return range;
}

Display::Display(const Truth& truth, const Result& result, const std::optional<DisplayRange>& choice)
    : chosen(choice.has_value()), hits_of_set(truth.tracker_hits), half_frames(half_frames_of(truth)) {
  List<std::pair<double, Index>> by_time;
  by_time.reserve(hits_of_set);
  for (Index hit = 0; hit < static_cast<Index>(truth.hits.size()); ++hit) {
    if (truth.is_in_tracker(hit)) by_time.emplace_back(truth.time_of(hit), hit);
  }
  std::ranges::sort(by_time);
  if (!by_time.empty()) {
    // A fitted or true time lies a little before or after the hits' own.
    const double slack = std::ceil(std::max(2.0 * std::ranges::max(half_frames), 50.0) / 2);
    set_begin = std::floor(by_time.front().first) - slack;
    set_end = std::ceil(by_time.back().first) + slack;
  }
  begin = choice && choice->begin ? std::max(truth.since_epoch(*choice->begin), set_begin) : set_begin;
  end = choice && choice->end ? std::min(truth.since_epoch(*choice->end), set_end) : set_end;
  if (!choice && by_time.size() > kDefaultDisplayHits)
    end = std::max(std::floor(by_time[kDefaultDisplayHits].first), begin + 1);

  // A path is drawn whole, also where it leaves the range.
  const List<Path> paths = paths_between(begin, end, truth, result);
  List<bool> on_path(truth.hits.size());
  for (const Path& path : paths) {
    for (const Index hit : path.hits) on_path[hit] = true;
  }

  std::map<std::string, PackedColumn> packed;
  PackedColumn &kind = packed["hitKind"], &t = packed["hitT"], &x = packed["hitX"], &y = packed["hitY"],
               &z = packed["hitZ"];
  List<Index> place_of(truth.hits.size(), kNobody);
  for (const auto& [time, hit] : by_time) {
    const std::uint8_t station = truth.hits[hit].station;
    if (!on_path[hit] && (time + half_frames[station] < begin || time - half_frames[station] >= end)) continue;
    place_of[hit] = static_cast<Index>(hits++);
    kind.add(2 * station + (truth.owners_of(hit).empty() ? 1 : 0));
    t.add_change(steps(time, kDisplayTimeStep));
    x.add(steps(truth.hits[hit].x, kDisplayLengthStep));
    y.add(steps(truth.hits[hit].y, kDisplayLengthStep));
    z.add(steps(truth.hits[hit].z - truth.setup.stations[station].z, kDisplayLengthStep));
  }
  if (choice && hits_of_set > 0 && (hits == 0 || begin >= end)) {
    throw std::invalid_argument(fmt::format("no hit lies in the range of --display; the set lasts from {} to {} ns",
                                            truth.epoch_ns + std::llround(set_begin),
                                            truth.epoch_ns + std::llround(set_end)));
  }

  PackedColumn &path_kind = packed["pathKind"], &path_t = packed["pathT"], &path_p = packed["pathP"];
  PackedColumn &path_pdg = packed["pathPdg"], &path_size = packed["pathSize"], &path_hits = packed["pathHits"];
  for (const Path& path : paths) {
    path_kind.add(path.kind);
    path_t.add_change(steps(path.time, kDisplayTimeStep));
    path_p.add(steps(path.momentum, kDisplayMomentumStep));
    path_pdg.add(path.pdg);
    path_size.add(std::ssize(path.hits));
    for (const Index hit : path.hits) path_hits.add_change(place_of[hit]);
  }

  PackedColumn &collision_t = packed["collisionT"], &collision_size = packed["collisionSize"];
  for (const Collision& collision : truth.collisions) {
    if (collision.vertex[3] < begin || collision.vertex[3] >= end) continue;
    collision_t.add_change(steps(collision.vertex[3], kDisplayTimeStep));
    collision_size.add(static_cast<std::int64_t>(collision.findable));
  }
  for (const auto& [name, column] : packed) columns[name] = column.base64();
}

}  // namespace fles::qa
