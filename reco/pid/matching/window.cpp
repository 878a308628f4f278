#include "reco/pid/matching/window.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "reco/tracking/chain/loader.hpp"

namespace fles::downstream {
namespace {

std::size_t first_row_from(const Hits& ordered, std::int64_t ns) {
  return static_cast<std::size_t>(std::ranges::lower_bound(ordered.time_ns, ns) - ordered.time_ns.begin());
}

}  // namespace

std::vector<std::int64_t> windows_with_hits(const Hits& ordered, const WindowGrid& grid, TimeRange core) {
  std::vector<std::int64_t> windows;
  for (std::int64_t window = grid.window_at(core.begin_ns); grid.core(window).begin_ns < core.end_ns; ++window) {
    const std::size_t row = first_row_from(ordered, grid.core(window).begin_ns - grid.halo_ns);
    if (row == ordered.size()) break;
    window = std::max(window, grid.window_at(ordered.time_ns[row] - grid.halo_ns));
    if (grid.core(window).begin_ns < core.end_ns) windows.push_back(window);
  }
  return windows;
}

WindowLoader::WindowLoader(const Setup& setup, const WindowGrid& grid, int most_hits)
    : setup_(setup), grid_(grid), most_hits_(most_hits) {
  for (std::size_t station = setup.stations.size(); station < setup.station_count(); ++station)
    limits_.push_back(HitLimits::of(setup, station));
}

void WindowLoader::load(const Hits& ordered, std::int64_t window, TimeRange own) {
  const std::int64_t beyond = grid_.margin_ns() + grid_.tail_ns;
  loaded_.hits = &ordered;
  loaded_.window = window;
  loaded_.own = own;
  loaded_.seen = {loaded_.own.begin_ns - beyond, loaded_.own.end_ns + beyond};
  loaded_.origin_ns = grid_.core(window).begin_ns;
  loaded_.first_row = first_row_from(ordered, loaded_.seen.begin_ns);
  loaded_.row_count = first_row_from(ordered, loaded_.seen.end_ns) - loaded_.first_row;
  loaded_.rows.assign(limits_.size(), {});
  sort_by_layer();
}

void WindowLoader::sort_by_layer() {
  const Hits& hits = *loaded_.hits;
  const std::size_t first = loaded_.first_row;
  const std::uint8_t* const station = hits.station.data() + first;
  const std::size_t stations = setup_.stations.size();
  behind_.resize(loaded_.row_count);
  std::size_t count = 0;
  for (int row = 0, end = static_cast<int>(loaded_.row_count); row < end; ++row) {
    behind_[count] = row;
    count += station[row] >= stations ? 1 : 0;
  }
  behind_.resize(count);

  std::array<int, kMaxStations + 1> next{};
  // No call in this loop, so that the columns' addresses stay in registers.
  const auto faulty = std::ranges::find_if(behind_, [&](int row) {
    const std::size_t layer = station[row] - stations;
    return layer >= limits_.size() || !limits_[layer].accepts(hits[first + row]);
  });
  if (faulty != behind_.end()) check_hit(setup_, hits, first + *faulty);
  loaded_.crowded = count > static_cast<std::size_t>(most_hits_);
  if (loaded_.crowded) {
    loaded_.row_count = 0;
    return;
  }
  for (const int row : behind_) ++next[station[row] - stations + 1];
  rows_.resize(count);
  std::partial_sum(next.begin(), next.end(), next.begin());
  for (std::size_t layer = 0; layer < limits_.size(); ++layer) {
    if (!setup_.downstream.layers[layer].masked)
      loaded_.rows[layer] = {rows_.data() + next[layer], rows_.data() + next[layer + 1]};
  }
  for (const int row : behind_) rows_[next[station[row] - stations]++] = row;
}

}  // namespace fles::downstream
