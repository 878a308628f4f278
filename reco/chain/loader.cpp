#include "reco/chain/loader.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <stdexcept>
#include <string>

namespace fles {
namespace {

/// Finer cells than this would only split hits that every search takes together.
constexpr int kMostCellsPerSlab = 1024;

/// The error that stands for a layer's: the largest, unless that is far above the geometric mean.
class TypicalVariance {
 public:
  void add(float variance) {
    // A positive float's bits rise with it, and are close to its logarithm.
    const auto bits = std::bit_cast<std::uint32_t>(variance);
    sum_ += bits;
    largest_ = std::max(largest_, bits);
  }
  [[nodiscard]] float of(int count) const {
    constexpr float kMostAboveMean = 4;
    const auto mean = static_cast<std::uint32_t>(sum_ / static_cast<std::uint64_t>(count));
    return std::min(std::bit_cast<float>(largest_), kMostAboveMean * std::bit_cast<float>(mean));
  }

 private:
  std::uint64_t sum_ = 0;
  std::uint32_t largest_ = 0;
};

Layer empty_layer(const DetectorView& detector, int station) {
  // Long enough that most searches stay in one bin, short enough that a bin rarely has two collisions.
  constexpr float kErrorsPerBin = 4;
  constexpr float kShortestBin = 16;
  const StationModel& model = detector.stations[station];
  const auto bin_ns = std::bit_ceil(static_cast<unsigned>(std::max(kErrorsPerBin * model.max_dt, kShortestBin)));
  const float distance = model.z() - detector.target.z;
  return {.shape = {.variance = {1, 1},
                    .t_variance = 1,
                    .z_spread = 0,
                    .z = model.z(),
                    .scattering_from_target = model.scattering_from_target,
                    .bins_per_ns = 1 / static_cast<float>(bin_ns),
                    .last_bin = 0},
          .v_low = (-model.half_size.y - detector.target.y) / distance,
          .v_scale = distance / (2 * model.half_size.y),
          .first_slab = 0,
          .station = station,
          .window = 0,
          .hits = 0};
}

}  // namespace

struct Loader::Tally {
  int hits = 0;
  TypicalVariance x, y, t;
  float z_spread = 0;
};

void check_hit(const Setup& setup, const Hits& hits, std::size_t row) {
  if (const auto fault = find_fault(setup, hits[row])) {
    throw std::invalid_argument("hit " + std::to_string(hits.id[row]) + ": " + *fault);
  }
}

Loader::Loader(Executor& executor, const Setup& setup, const DetectorModel& model, const WindowGrid& grid)
    : setup_(setup),
      detector_(model.view()),
      grid_(grid),
      convert_(grid),
      hits_(executor),
      windows_(executor),
      layers_(executor),
      inner_layer_(executor),
      slabs_(executor) {
  for (int s = 0; s < detector_.station_count; ++s) {
    limits_.push_back(HitLimits::of(setup, static_cast<std::size_t>(s)));
    empty_layers_.push_back(empty_layer(detector_, s));
  }
}

bool Loader::is_masked(const Hits& hits, std::size_t row) const {
  return detector_.is_masked(hits.station[row], hits.x[row], hits.y[row]);
}

LoadedBatch Loader::load(const Hits& ordered, std::span<const WindowRows> windows) {
  const auto window_count = static_cast<int>(windows.size());
  const std::size_t layer_count = windows.size() * empty_layers_.size();
  const int slab_count = lay_out_slabs(ordered, windows);

  std::size_t rows = 0;
  for (const WindowRows& window : windows) rows += window.size();
  LoadedHit* const first = hits_.reserve_host(rows);
  LoadedHit* end = first;
  windows_.reserve_host(windows.size());
  for (int w = 0; w < window_count; ++w) end = load_window(ordered, windows[w], w, window_count, end);

  const int cell_count = size_slabs(slab_count);
  link_layers(window_count);
  return {.hits = hits_.upload(end - first),
          .windows = windows_.upload(windows.size()),
          .layers = layers_.upload(layer_count + 1, kNone),
          .inner_layer = inner_layer_.upload(layer_count, kNone),
          .slabs = slabs_.upload(slab_count + 1),
          .hit_count = static_cast<int>(end - first),
          .window_count = window_count,
          .cell_count = cell_count};
}

int Loader::lay_out_slabs(const Hits& ordered, std::span<const WindowRows> windows) {
  Layer* layer = layers_.reserve_host(windows.size() * empty_layers_.size() + 1);
  layer[kNone] = empty_layers_.front();
  int slabs = 0;
  for (const Layer& empty : empty_layers_) {
    for (std::size_t w = 0; w < windows.size(); ++w, ++layer) {
      const std::int64_t origin = grid_.with_halo(grid_.core(windows[w].window)).begin_ns;
      const auto latest = static_cast<float>(ordered.time_ns[windows[w].end - 1] - origin);
      const auto last_bin = static_cast<int>(latest * empty.shape.bins_per_ns);
      *layer = empty;
      layer->window = static_cast<int>(w);
      layer->first_slab = slabs;
      layer->shape.last_bin = static_cast<float>(last_bin);
      slabs += last_bin + 1;
    }
  }
  *layer = empty_layers_.back();
  layer->first_slab = slabs;
  slab_hits_.assign(slabs, 0);
  return slabs;
}

LoadedHit* Loader::load_window(const Hits& ordered, const WindowRows& rows, int window, int window_count,
                               LoadedHit* out) {
  const std::int64_t origin = grid_.with_halo(grid_.core(rows.window)).begin_ns;
  windows_.host()[window] = {rows.window, origin, static_cast<float>(grid_.halo_ns),
                             static_cast<float>(grid_.halo_ns + grid_.length_ns)};
  Layer* const layers = layers_.host();
  const bool has_masks = detector_.has_masks();
  const HitConverter convert = convert_;
  std::array<Tally, kMaxStations> tallies;
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    const Hit hit = ordered[row];
    if (hit.station >= limits_.size() || !limits_[hit.station].accepts(hit)) [[unlikely]] {
      check_hit(setup_, ordered, row);
    }
    if (has_masks && is_masked(ordered, row)) continue;

    const Measurement<float> m = convert(hit, origin);
    const int layer = hit.station * window_count + window;
    const int slab = layers[layer].first_slab + Grid::bin_of(layers[layer], m.t);
    *out++ = {m, {hit.front, hit.back}, hit.id, layer, slab};

    ++slab_hits_[slab];
    Tally& tally = tallies[hit.station];
    ++tally.hits;
    tally.x.add(m.covariance.xx);
    tally.y.add(m.covariance.yy);
    tally.t.add(m.t_variance);
    tally.z_spread = std::max(tally.z_spread, std::abs(hit.z - layers[layer].shape.z));
  }

  for (int s = 0; s < detector_.station_count; ++s) {
    const Tally& tally = tallies[s];
    Layer& layer = layers[s * window_count + window];
    if (tally.hits == 0) continue;
    layer.hits = tally.hits;
    layer.shape.variance = {tally.x.of(tally.hits), tally.y.of(tally.hits)};
    layer.shape.t_variance = tally.t.of(tally.hits);
    layer.shape.z_spread = tally.z_spread;
  }
  return out;
}

int Loader::size_slabs(int slab_count) {
  Slab* const slabs = slabs_.reserve_host(slab_count + 1);
  int cell_count = 0;
  for (int i = 0; i < slab_count; ++i) {
    const int cells = std::clamp(slab_hits_[i], 1, kMostCellsPerSlab);
    slabs[i] = {cell_count, static_cast<float>(cells)};
    cell_count += cells;
  }
  slabs[slab_count] = {cell_count, 0};
  return cell_count;
}

void Loader::link_layers(int window_count) {
  const int layer_count = window_count * detector_.station_count;
  int* const inner = inner_layer_.reserve_host(layer_count);
  inner[kNone] = kNone;
  for (int layer = 0; layer < layer_count; ++layer) {
    const int before = layer - window_count;
    inner[layer] = before < 0 ? kNone : layers_.host()[before].hits > 0 ? before : inner[before];
  }
}

}  // namespace fles
