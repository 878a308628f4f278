#include "reco/tracking/chain/loader.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <stdexcept>
#include <string>

#include "reco/data/column_memory.hpp"
#include "reco/math/columns.hpp"

namespace fles {
namespace {

Layer empty_layer(const DetectorView& detector, int station) {
  // Long enough that most searches stay in one bin, short enough that a bin rarely has two collisions.
  constexpr float kErrorsPerBin = 4;
  constexpr float kShortestBin = 16;
  const StationModel& model = detector.stations[station];
  const auto bin_ns = std::bit_ceil(static_cast<unsigned>(std::max(kErrorsPerBin * model.max_dt, kShortestBin)));
  // A station before the target sees it from behind.
  const float distance = model.z() - detector.target.z;
  const float low_y = model.centre.y - std::copysign(model.half_size.y, distance);
  return {.shape = {.variance = {1, 1},
                    .t_variance = 1,
                    .z_spread = 0,
                    .z = model.z(),
                    .scattering_from_target = model.scattering_from_target,
                    .unused = {}},
          .bins = {.v_low = (low_y - detector.target.y) / distance,
                   .v_scale = std::abs(distance) / (2 * model.half_size.y),
                   .per_ns = 1 / static_cast<float>(bin_ns),
                   .last = 0},
          .first_slab = 0,
          .station = station,
          .window = 0,
          .hits = 0,
          .first_row = 0};
}

}  // namespace

void check_hit(const Setup& setup, const Hits& hits, std::size_t row) {
  if (const auto fault = find_fault(setup, hits[row])) {
    throw std::invalid_argument("hit " + std::to_string(hits.id[row]) + ": " + *fault);
  }
}

void check_hits(const Setup& setup, const Hits& hits, std::size_t begin, std::size_t end) {
  for (std::size_t row = begin; row < end; ++row) check_hit(setup, hits, row);
}

Hits checked_and_sorted(const Setup& setup, const Hits& hits) {
  for (std::size_t row = 0; row < hits.size(); ++row) {
    if (!HitLimits::is_time(hits[row].time)) check_hit(setup, hits, row);
  }
  return sorted_by_time(hits);
}

Loader::Loader(Executor& executor, const Plan& plan)
    : executor_(executor),
      grid_(plan.grid),
      limits_(executor),
      columns_(executor),
      staged_(executor),
      sources_(executor),
      windows_(executor),
      layers_(executor),
      seeds_(executor) {
  std::vector<StationLimits<float>> limits;
  for (std::size_t s = 0; s < plan.setup.stations.size(); ++s) {
    const HitLimits own = HitLimits::of(plan.setup, s);
    limits.push_back({own.z_low, own.z_high, own.reach, own.max_dt, plan.model.stations[s].dedx_per_kev, {}});
    empty_layers_.push_back(empty_layer(plan.model.view(), static_cast<int>(s)));
  }
  sent_limits_ = limits_.upload(limits);
}

std::size_t Loader::most_slabs() const {
  const auto length = static_cast<float>(grid_.length_ns + 2 * grid_.halo_ns);
  std::size_t slabs = 0;
  for (const Layer& layer : empty_layers_) slabs += static_cast<std::size_t>(length * layer.bins.per_ns) + 1;
  return slabs;
}

LoadedBatch Loader::load(const ChainInput& input, std::span<const WindowRows> windows) {
  const int seed_count = input.seeds == nullptr ? 0 : lay_out_seeds(*input.seeds, windows);
  const int hit_count = lay_out_windows(windows);
  const int slab_count = lay_out_layers(windows);
  HitColumns columns = input.resident;
  const auto first_row = static_cast<int>(windows.front().begin);
  ClusterSharers sharers = input.sharers;
  if (sharers.clusters != nullptr) sharers = {sharers.clusters + first_row, sharers.row_of_cluster, first_row};
  if (input.hits == nullptr) {
    Hits::for_each_column([&](auto& column) { column += column == nullptr ? 0 : windows.front().begin; }, columns);
  } else {
    columns = send(*input.hits, windows.front().begin, windows.back().end);
  }
  return {.columns = columns,
          .sharers = sharers,
          .sources = sources_.upload(windows.size()),
          .windows = windows_.upload(windows.size()),
          .limits = sent_limits_,
          .layers = layers_.upload(windows.size() * empty_layers_.size() + 1, kNone),
          .seeds = seed_count == 0 ? nullptr : seeds_.upload(seed_count),
          .hit_count = hit_count,
          .window_count = static_cast<int>(windows.size()),
          .slab_count = slab_count,
          .seed_count = seed_count,
          .timed = input.timed};
}

HitColumns Loader::send(const Hits& hits, std::size_t begin, std::size_t end) {
  HitColumns columns{};
  if (executor_.shares_host_memory()) {
    Hits::for_each_column([&](const auto& from, auto& to) { to = from.empty() ? nullptr : from.data() + begin; }, hits,
                          columns);
    return columns;
  }
  // They share one block, each from a word of its own.
  const auto words_of = [&](const auto& column) {
    return (end - begin) * sizeof(column[0]) / sizeof(std::uint64_t) + 1;
  };
  std::size_t words = 0;
  Hits::for_each_column([&](const auto& column) { words += words_of(column); }, hits);
  std::uint64_t* const sent = columns_.reserve(words);
  std::size_t next = 0;
  Hits::for_each_column(
      [&]<class T>(const Column<T>& from, const T*& to) {
        if (from.empty()) return;
        const std::size_t bytes = (end - begin) * sizeof(T);
        const void* source = from.data() + begin;
        // The driver could stage unlocked memory itself, but only for one thread at a time.
        if (!is_locked(from.data())) source = std::memcpy(staged_.reserve(words) + next, source, bytes);
        executor_.copy(sent + next, source, bytes);
        to = reinterpret_cast<const T*>(sent + next);
        next += words_of(from);
      },
      hits, columns);
  return columns;
}

TimeRange Loader::seen_by(const WindowRows& rows) const {
  return {rows.own.begin_ns - grid_.margin_ns(), rows.own.end_ns + grid_.margin_ns()};
}

int Loader::lay_out_seeds(const OwnSeeds& seeds, std::span<const WindowRows> windows) {
  std::size_t count = 0;
  for (const WindowRows& rows : windows) count += seeds.within(seen_by(rows)).size();
  Seed* next = seeds_.reserve_host(count);
  for (std::size_t w = 0; w < windows.size(); ++w) {
    const TimeRange range = seen_by(windows[w]);
    for (const auto& [time_ns, seed] : seeds.within(range)) {
      *next = seed;
      next->label.window = static_cast<int>(w);
      next++->state.t_origin = static_cast<float>(time_ns - range.begin_ns);
    }
  }
  return static_cast<int>(count);
}

int Loader::lay_out_windows(std::span<const WindowRows> windows) {
  WindowSource* source = sources_.reserve_host(windows.size());
  LoadedWindow* window = windows_.reserve_host(windows.size());
  const auto relative = [&](std::size_t row) { return static_cast<int>(row - windows.front().begin); };
  int loaded = 0;
  for (const WindowRows& rows : windows) {
    const std::int64_t origin = seen_by(rows).begin_ns;
    const auto size = static_cast<int>(rows.size());
    *source++ = {loaded, size, relative(rows.begin), relative(rows.own_begin), relative(rows.own_end), origin};
    *window++ = {rows.window, origin};
    loaded += (size + kMostLanes - 1) / kMostLanes * kMostLanes;
  }
  return loaded;
}

int Loader::lay_out_layers(std::span<const WindowRows> windows) {
  Layer* layer = layers_.reserve_host(windows.size() * empty_layers_.size() + 1);
  layer[kNone] = empty_layers_.front();
  int slabs = 0;
  for (const Layer& empty : empty_layers_) {
    for (std::size_t w = 0; w < windows.size(); ++w, ++layer) {
      const auto latest = static_cast<float>(windows[w].last_ns - sources_.host()[w].origin_ns);
      const auto last_bin = static_cast<int>(latest * empty.bins.per_ns);
      *layer = empty;
      layer->window = static_cast<int>(w);
      layer->first_slab = slabs;
      layer->first_row = sources_.host()[w].first_row - sources_.host()[w].first_loaded;
      layer->bins.last = static_cast<float>(last_bin);
      slabs += last_bin + 1;
    }
  }
  *layer = empty_layers_.back();
  layer->first_slab = slabs;
  return slabs;
}

}  // namespace fles
