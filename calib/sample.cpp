#include "calib/sample.hpp"

#include <algorithm>

namespace fles::calib {
namespace {

Setup allowing_for(const Widening& widening, Setup setup) {
  const auto allow = [&](auto& plane) { plane.max_dt = 1.001 * std::hypot(plane.largest_dt(), widening.time); };
  if (widening.time == 0) return setup;
  std::ranges::for_each(setup.stations, allow);
  std::ranges::for_each(setup.downstream.layers, allow);
  return setup;
}

Menu keeping_all(Menu menu) {
  menu.keep = Keep::kAll;
  menu.lines.clear();
  return menu;
}

template <class Rows>
std::size_t row_named(const Rows& rows, std::int64_t window, std::uint32_t index) {
  const auto name = [](const auto& row) { return std::pair(row.window, row.index); };
  return static_cast<std::size_t>(std::ranges::lower_bound(rows, std::pair(window, index), {}, name) - rows.begin());
}

}  // namespace

std::vector<Hit> Sample::hits_of(const Track& track) const {
  std::vector<Hit> hits;
  for (const std::uint64_t row : found.tracks.hits_of(track)) hits.push_back(chunk.hits[row]);
  return hits;
}

std::size_t Sample::row_of_track(std::int64_t window, std::uint32_t index) const {
  return row_named(found.tracks.tracks, window, index);
}

std::size_t Sample::row_of_event(std::int64_t window, std::uint32_t index) const {
  return row_named(found.events.events, window, index);
}

std::vector<std::vector<std::size_t>> Sample::tracks_by_event() const {
  std::vector<std::vector<std::size_t>> rows(found.events.events.size());
  for (std::size_t row = 0; row < found.tracks.tracks.size(); ++row) {
    if (const std::int32_t event = found.events.event_of_track[row]; event != kNoEvent)
      rows[row_of_event(found.tracks.tracks[row].window, event)].push_back(row);
  }
  return rows;
}

void add_to_survey(const Sample& sample, ResidualSurvey& survey,
                   const std::function<void(const Track&, std::span<const Hit>, std::span<const Residual>)>& take) {
  survey.count(sample.chunk.hits, sample.chunk.core);
  for (const Track& track : sample.found.tracks.tracks) {
    if (!survey.suits(track)) continue;
    const std::vector<Hit> hits = sample.hits_of(track);
    const std::vector<Residual> residuals = survey.add(track, hits, sample.is_timed());
    if (take) take(track, hits, residuals);
  }
}

Chunk with_hits_found(Chunk chunk, HitFinder& finder) {
  if (chunk.digis.empty()) return chunk;
  Hits found = finder.run(std::exchange(chunk.digis, {}));
  found.append(chunk.hits, 0, chunk.hits.size());
  chunk.hits = chunk.hits.empty() ? std::move(found) : sorted_by_time(found);
  return chunk;
}

Sampler::Sampler(const Setup& setup, const Geometry& geometry, Menu menu, const Settings& settings, Widening widening,
                 int threads)
    : geometry_(geometry),
      widening_(std::move(widening)),
      pipeline_(allowing_for(widening_, setup), keeping_all(std::move(menu)), settings,
                {.backend = Backend::kSimd, .threads = threads}) {}

Sample Sampler::run(Chunk chunk) {
  const std::size_t count = chunk.hits.size();
  Column<std::uint64_t> rows(count);
  Column<float> dx(count), dy(count), dt(count);
  for (std::size_t row = 0; row < count; ++row) {
    Hit hit = chunk.hits[row];
    if (hit.station < geometry_.setup.stations.size()) hit = widening_.of(hit, geometry_.parts.of(hit));
    rows[row] = row;
    dx[row] = hit.dx;
    dy[row] = hit.dy;
    dt[row] = hit.dt;
  }
  HitsView view = view_of(chunk.hits);
  view.id = rows;
  view.dx = dx;
  view.dy = dy;
  view.dt = dt;
  SliceOutput found = pipeline_.submit({.core = chunk.core, .hits = {view}, .input_events = chunk.input_events}).get();
  return {std::move(chunk), std::move(found)};
}

}  // namespace fles::calib
