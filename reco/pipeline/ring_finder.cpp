#include "reco/ring_finder.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "reco/backends/choice.hpp"
#include "reco/data/refusals.hpp"
#include "reco/detector/hit_limits.hpp"
#include "reco/detector/setup_checks.hpp"
#include "reco/exec/thread_pool.hpp"
#include "reco/pid/rich/window_rings.hpp"

namespace fles {
namespace {

const DownstreamLayer& checked(const DownstreamLayer& rich, const RingSettings& settings) {
  if (rich.detector != Detector::kRich) throw SetupError("detector", "rings need a RICH");
  checks::require_between("optics.refractive_index", rich.optics.refractive_index, 1.000001, 1.1);
  checks::require_between("optics.mirror_radius", rich.optics.mirror_radius, 1, checks::kLargestLength);
  for (const double side : rich.optics.camera_half_size) {
    checks::require_between("optics.camera_half_size", side, 0, checks::kLargestLength);
  }
  checks::require_between("max_dt", rich.largest_dt(), 1e-3, checks::kLargestMaxDt);
  validate(settings);
  return rich;
}

WindowGrid grid_for(double max_dt) {
  constexpr double kErrorsPerWindow = 1024;
  const auto length =
      static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(kErrorsPerWindow * larger(max_dt, 1.0))));
  return {length, length / 4};
}

}  // namespace

class RingFinder::Engine {
 public:
  Engine(const DownstreamLayer& rich, const RingSettings& settings, const Resources& resources)
      : code(cpu_code(resources)),
        grid(grid_for(larger<double>(rich.largest_dt(), settings.time_spread_ns))),
        radius(rich::electron_radius(rich.optics)),
        max_dt_(static_cast<float>(rich.largest_dt())),
        pool_(resources),
        finders_(pool_.size(), rich::WindowRings(rich, settings, code)) {}

  void run(const Hits& hits, TimeRange core, FoundRings& result) {
    order(hits);
    list_windows(hits, core);
    pool_.for_each(windows_.size(), [&](std::size_t item, std::size_t slot) {
      Window& window = windows_[item];
      const TimeRange own = grid.core(window.number);
      const TimeRange seen = grid.with_halo(own);
      const std::span rows(row_from(hits, seen.begin_ns), row_from(hits, seen.end_ns));
      window.complete = finders_[slot].find(hits, 0, rows, window.number, own, window.found);
    });
    result.rings.clear();
    result.hit_ids.clear();
    result.flagged.clear();
    for (const auto& [number, found, complete] : windows_) {
      for (const Ring& ring : found.rings) result.rings.emplace_back(ring).first_hit += result.hit_ids.size();
      result.hit_ids.insert(result.hit_ids.end(), found.hit_ids.begin(), found.hit_ids.end());
      if (!complete) result.flagged.push_back({number});
    }
  }

  CpuCode code;
  WindowGrid grid;
  float radius;

 private:
  struct Window {
    std::int64_t number;
    Rings found{};
    bool complete = true;
  };

  void order(const Hits& hits) {
    check_columns(hits);
    if (hits.size() > std::numeric_limits<int>::max()) throw std::invalid_argument("a call takes under 2^31 hits");
    for (std::size_t row = 0; row < hits.size(); ++row) {
      const auto require = [&](bool holds, const char* fault) {
        if (!holds) throw std::invalid_argument("hit " + std::to_string(hits.id[row]) + ": " + fault);
      };
      require(HitLimits::is_coordinate(hits.x[row]) && HitLimits::is_coordinate(hits.y[row]), "x or y is out of range");
      require(HitLimits::is_time({hits.time_ns[row], hits.time_fraction[row]}), "its time is out of range");
      require(HitLimits::is_error(hits.dx[row]) && HitLimits::is_error(hits.dy[row]), "dx or dy is out of range");
      require(HitLimits::is_error(hits.dt[row]) && hits.dt[row] <= max_dt_, "dt is not between zero and max_dt");
    }
    rows_.resize(hits.size());
    std::iota(rows_.begin(), rows_.end(), 0);
    if (!is_time_ordered(hits)) std::ranges::sort(rows_, {}, [&](int row) { return hits.time_ns[row]; });
  }

  [[nodiscard]] std::vector<int>::const_iterator row_from(const Hits& hits, std::int64_t ns) const {
    return std::ranges::lower_bound(rows_, ns, {}, [&](int row) { return hits.time_ns[row]; });
  }

  /// Those with a hit in their core or halo.
  void list_windows(const Hits& hits, TimeRange core) {
    windows_.clear();
    core = {std::max(core.begin_ns, -kMaxTimeNs), std::min(core.end_ns, kMaxTimeNs)};
    for (std::int64_t number = grid.window_at(core.begin_ns);; ++number) {
      const auto next = row_from(hits, grid.core(number).begin_ns - grid.halo_ns);
      if (next == rows_.end()) return;
      number = std::max(number, grid.window_at(hits.time_ns[*next] - grid.halo_ns));
      if (grid.core(number).begin_ns >= core.end_ns) return;
      windows_.push_back({number});
    }
  }

  float max_dt_;
  ThreadPool pool_;
  std::vector<rich::WindowRings> finders_;  ///< By slot.
  std::vector<int> rows_;                   ///< In order of time.
  std::vector<Window> windows_;
};

RingFinder::RingFinder(const DownstreamLayer& rich, const RingSettings& settings, const Resources& resources)
    : engine_(std::make_unique<Engine>(checked(rich, settings), settings, resources)) {}
RingFinder::~RingFinder() = default;
RingFinder::RingFinder(RingFinder&& other) noexcept = default;
RingFinder& RingFinder::operator=(RingFinder&& other) noexcept = default;

FoundRings RingFinder::run(const Hits& hits) {
  FoundRings result;
  engine_->run(hits, {-kMaxTimeNs, kMaxTimeNs}, result);
  return result;
}

void RingFinder::run(const Hits& hits, TimeRange core, FoundRings& result) {
  check_slice(windows(), core);
  engine_->run(hits, core, result);
}

const WindowGrid& RingFinder::windows() const { return engine_->grid; }
float RingFinder::electron_radius() const { return engine_->radius; }
std::string RingFinder::description() const { return describe(engine_->code); }

}  // namespace fles
