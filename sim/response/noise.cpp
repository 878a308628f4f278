#include "sim/response/noise.hpp"

#include <algorithm>

#include "sim/draws.hpp"
#include "sim/physics/cascade.hpp"

namespace fles::sim {
namespace {

// Mean electrons above the threshold.
constexpr double kNoiseExcess = 300;
constexpr double kHotExcess = 5000;

}  // namespace

Noise::Noise(const Apparatus& apparatus, const SimulationOptions& options)
    : apparatus_(apparatus), random_(random_for(options.seed, Purpose::kNoiseTimes)), next_{options.beam.start_ns, 0} {
  const auto add = [&](const Source& source, double hz) {
    if (!(hz > 0)) return;
    sources_.push_back(source);
    rates_.push_back(per_ns() + hz * 1e-9);
  };
  const ResponseOptions& response = options.response;
  for (std::uint32_t m = 0; m < apparatus.modules.size(); ++m) {
    const BuiltModule& module = apparatus.modules[m];
    const Station& station = apparatus.station_of(module);
    if (station.masked) continue;
    add({m, false},
        module.design.channels * (station.sensor == Sensor::kStrips ? response.noise_hz : response.pixel_noise_hz));
    add({m, true}, static_cast<double>(module.hot.size()) * response.hot_hz);
  }
  draw_time();
}

void Noise::draw_time() { next_ = after_wait(next_, per_ns() > 0 ? random_.exponential(1 / per_ns()) : HUGE_VAL); }

void Noise::add_until(std::int64_t end_ns, std::vector<Signal>& signals) {
  for (; next_.ns < end_ns; draw_time()) {
    const Source& source = sources_[std::ranges::lower_bound(rates_, random_.uniform(0, per_ns())) - rates_.begin()];
    const BuiltModule& module = apparatus_.modules[source.module];
    const Module& design = module.design;
    const Station& station = apparatus_.station_of(module);
    const std::uint64_t draw = random_.bits();
    const auto channel =
        static_cast<std::uint32_t>(source.hot ? module.hot[draw % module.hot.size()] : draw % design.channels);
    const double electrons = station.readout.threshold + random_.exponential(source.hot ? kHotExcess : kNoiseExcess);
    Time time = next_;
    if (station.sensor == Sensor::kPixels) {
      const auto place = [&](std::uint32_t cell, int axis) {
        return (cell + 0.5) * station.pitch() - design.half_size[axis];
      };
      if (!apparatus_.covers(module, {place(channel % design.columns, 0), place(channel / design.columns, 1)}))
        continue;
      time = frame_of(time, station.readout);
    }
    signals.push_back({source.module, channel, time, kNoise, kNoise, static_cast<float>(electrons)});
  }
}

}  // namespace fles::sim
