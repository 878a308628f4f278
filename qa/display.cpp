#include "qa/display.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "io/text/numbers.hpp"

namespace fles::qa {
namespace {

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

std::vector<double> half_frames_of(const Scene& scene) {
  std::vector<double> halves(scene.setup.stations.size());
  for (Index hit = 0; hit < static_cast<Index>(scene.hits.size()); ++hit) {
    const std::size_t station = scene.hits[hit].station;
    if (!scene.is_in_tracker(hit) || scene.setup.stations[station].sensor != Sensor::kPixels) continue;
    halves[station] = std::max(halves[station], std::sqrt(3.0) * scene.hits[hit].dt);
  }
  return halves;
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

Display::Display(const Scene& scene, const std::optional<DisplayRange>& choice)
    : has_truth(scene.has_truth), epoch_ns(scene.epoch_ns), setup(scene.setup), half_frames(half_frames_of(scene)) {
  List<std::pair<double, Index>> by_time;
  by_time.reserve(scene.hits.size());
  for (Index hit = 0; hit < static_cast<Index>(scene.hits.size()); ++hit) {
    if (scene.is_in_tracker(hit)) by_time.emplace_back(scene.time_of(hit), hit);
  }
  std::ranges::sort(by_time);
  double set_begin = scene.since_epoch({std::min(scene.all_times.begin_ns, scene.all_times.end_ns), 0}),
         set_end = set_begin;
  if (!by_time.empty()) {
    // A fitted or true time lies a little before or after the hits' own.
    const double slack = std::ceil(std::max(2.0 * std::ranges::max(half_frames), 50.0) / 2);
    set_begin = std::floor(by_time.front().first) - slack;
    set_end = std::ceil(by_time.back().first) + slack;
  }
  if (scene.all_times.begin_ns < scene.all_times.end_ns) {
    set_begin = std::min(set_begin, scene.since_epoch({scene.all_times.begin_ns, 0}));
    set_end = std::max(set_end, scene.since_epoch({scene.all_times.end_ns, 0}));
  }
  begin = choice && choice->begin ? std::max(scene.since_epoch(*choice->begin), set_begin) : set_begin;
  end = choice && choice->end ? std::min(scene.since_epoch(*choice->end), set_end) : set_end;
  if (!choice && by_time.size() > kDefaultDisplayHits)
    end = std::max(std::floor(by_time[kDefaultDisplayHits].first), begin + 1);

  // A path is drawn whole, also where it leaves the range.
  List<Scene::Path> paths = scene.paths_between(begin, end);
  std::ranges::stable_sort(paths, {}, &Scene::Path::time);
  List<bool> on_path(scene.hits.size());
  for (const Scene::Path& path : paths) {
    for (const Index hit : path.hits) on_path[hit] = true;
  }

  std::map<std::string, PackedColumn> packed;
  PackedColumn &kind = packed["hitKind"], &t = packed["hitT"], &x = packed["hitX"], &y = packed["hitY"],
               &z = packed["hitZ"];
  std::size_t hits = 0;
  List<Index> place_of(scene.hits.size(), kNobody);
  for (const auto& [time, hit] : by_time) {
    const std::uint8_t station = scene.hits[hit].station;
    if (!on_path[hit] && (time + half_frames[station] < begin || time - half_frames[station] >= end)) continue;
    place_of[hit] = static_cast<Index>(hits++);
    kind.add(2 * station + (scene.is_fake(hit) ? 1 : 0));
    t.add_change(steps(time, kDisplayTimeStep));
    x.add(steps(scene.hits[hit].x, kDisplayLengthStep));
    y.add(steps(scene.hits[hit].y, kDisplayLengthStep));
    z.add(steps(scene.hits[hit].z - scene.setup.stations[station].z, kDisplayLengthStep));
  }
  const auto absolute = [&](double time) { return epoch_ns + std::llround(time); };
  const std::string whole = fmt::format("lasts from {} to {} ns", absolute(set_begin), absolute(set_end));
  if (choice && scene.all_hits > 0 && (hits == 0 || begin >= end))
    throw std::invalid_argument("no hit lies in the range of --display; the set " + whole);
  if (hits < scene.all_hits && (begin > set_begin || end < set_end)) {
    limit = fmt::format(
        "The event display holds {} of the set's {} hits, from {} to {} ns, {}. The set {}: "
        "choose another range with --display BEGIN:END, or --display all. The figures and plots use all hits.",
        hits, scene.all_hits, absolute(begin), absolute(end),
        choice ? "as was asked" : fmt::format("as it takes about the first {} by default", kDefaultDisplayHits), whole);
  }

  PackedColumn &path_kind = packed["pathKind"], &path_t = packed["pathT"], &path_p = packed["pathP"];
  PackedColumn &path_pdg = packed["pathPdg"], &path_size = packed["pathSize"], &path_hits = packed["pathHits"];
  for (const Scene::Path& path : paths) {
    path_kind.add(path.kind);
    path_t.add_change(steps(path.time, kDisplayTimeStep));
    path_p.add(steps(path.momentum, kDisplayMomentumStep));
    path_pdg.add(path.pdg);
    path_size.add(std::ssize(path.hits));
    for (const Index hit : path.hits) path_hits.add_change(place_of[hit]);
  }

  PackedColumn &collision_t = packed["collisionT"], &collision_size = packed["collisionSize"];
  for (const Scene::Collision& collision : scene.collisions) {
    if (collision.time < begin || collision.time >= end) continue;
    collision_t.add_change(steps(collision.time, kDisplayTimeStep));
    collision_size.add(static_cast<std::int64_t>(collision.tracks));
  }
  for (const auto& [name, column] : packed) columns[name] = column.base64();
}

}  // namespace fles::qa
