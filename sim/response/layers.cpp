#include "sim/response/layers.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <tuple>

#include "io/text/numbers.hpp"
#include "reco/detector/hit_limits.hpp"
#include "sim/draws.hpp"
#include "sim/response/cherenkov.hpp"

namespace fles::sim {
namespace {

/// Signals in one pad within this time make one hit.
double pulse_ns(const LayerResponse& response) { return std::min(3 * response.time_sigma, response.dead_time_ns); }

double ns_between(Time from, Time to) { return static_cast<double>(to.ns - from.ns) + (to.fraction - from.fraction); }

bool is_earlier(const Time& a, const Time& b) { return std::tie(a.ns, a.fraction) < std::tie(b.ns, b.fraction); }

/// The hit keeps its time. In a TRD it moves to the centre of the charge.
void join(FedHit& fed, const PadSignal& signal) {
  Hit& hit = fed.hit;
  if (signal.deposit > 0) {
    hit.deposit = std::min(hit.deposit + signal.deposit, HitLimits::kLargestDeposit);
    hit.x += (signal.position[0] - hit.x) * signal.deposit / hit.deposit;
    hit.y += (signal.position[1] - hit.y) * signal.deposit / hit.deposit;
  }
  const auto place = std::ranges::lower_bound(fed.particles, signal.particle);
  if (signal.particle != kNoParticle && (place == fed.particles.end() || *place != signal.particle)) {
    fed.particles.insert(place, signal.particle);
  }
}

}  // namespace

std::vector<PadSignal> pad_signals(const Cascade& cascade, const Setup& setup, const ResponseOptions& options,
                                   Random& random) {
  const std::vector<DownstreamLayer>& layers = setup.downstream.layers;
  std::vector<PadSignal> signals;
  for (const Passage& passage : cascade.passages) {
    const DownstreamLayer& layer = layers[passage.layer];
    if (layer.masked) continue;
    if (layer.detector == Detector::kRich) {
      collect_glow(passage, setup.downstream, options, random, signals);
      continue;
    }
    if (!random.chance(layer.response.efficiency)) continue;
    signals.push_back(signal_at(setup.downstream, passage.layer, {passage.position[0], passage.position[1]},
                                passage.time, passage.particle, options, random));
    if (layer.detector != Detector::kTrd) continue;
    const Species species = passage.particle == kNoParticle ? species_of(kElectron) : cascade.species[passage.particle];
    signals.back().deposit = static_cast<float>(trd_deposit(layer.signal, species, passage.momentum, options, random));
  }
  for (std::uint32_t layer = 0; layer < layers.size(); ++layer) {
    if (layers[layer].masked || layers[layer].detector != Detector::kRich) continue;
    for (const CherenkovSegment& segment : cascade.cherenkov_segments)
      collect_light(segment, setup, layer, options, random, signals);
  }
  return signals;
}

LayerReadout::LayerReadout(const Setup& setup, const SimulationOptions& options)
    : setup_(setup), options_(options.response), busy_pads_(setup.downstream.layers.size()) {
  for (std::uint32_t number = 0; number < setup.downstream.layers.size(); ++number) {
    const DownstreamLayer& layer = setup.downstream.layers[number];
    const LayerResponse& response = layer.response;
    if (layer.masked) continue;
    if (response.time_sigma > layer.largest_dt()) {
      throw SetupError("station[" + std::to_string(setup.stations.size() + number) + "].response.time_sigma",
                       "it is above the station's max_dt of " + io::to_text(layer.largest_dt()) + " ns; raise that");
    }
    longest_pulse_ns_ = std::max<std::int64_t>(longest_pulse_ns_, std::llround(pulse_ns(response)) + 2);
    largest_error_ns_ =
        std::max<std::int64_t>(largest_error_ns_, std::llround(kLargestTimeError * response.time_sigma) + 2);
    if (!(response.noise_hz > 0)) continue;
    NoiseSource& source = noise_.emplace_back(
        NoiseSource{number, 1e9 / response.noise_hz, random_for(options.seed, Purpose::kLayerNoise, number), {}});
    source.next = after_wait({options.beam.start_ns, 0}, source.random.exponential(source.mean_wait_ns));
  }
}

double LayerReadout::noise_per_ns() const {
  return std::accumulate(noise_.begin(), noise_.end(), 0.0,
                         [](double rate, const NoiseSource& source) { return rate + 1 / source.mean_wait_ns; });
}

void LayerReadout::add_noise(NoiseSource& source, std::int64_t end_ns, std::vector<PadSignal>& signals) const {
  const DownstreamLayer& layer = setup_.downstream.layers[source.layer];
  const bool rich = layer.detector == Detector::kRich;
  const auto [half_x, half_y] = layer.half_size;
  Random& random = source.random;
  for (; source.next.ns < end_ns; source.next = after_wait(source.next, random.exponential(source.mean_wait_ns))) {
    const Point point = rich ? anywhere_on_camera(layer.optics, random)
                             : Point{random.uniform(-half_x, half_x), random.uniform(-half_y, half_y)};
    if (!rich && !covers(layer, {point[0], point[1], layer.z})) continue;
    signals.push_back(signal_at(setup_.downstream, source.layer, point, source.next, kNoParticle, options_, random));
    if (layer.detector == Detector::kTrd) signals.back().deposit = static_cast<float>(layer.signal.mip_kev / 4);
  }
}

void LayerReadout::take(const PadSignal& signal) {
  const DownstreamLayer& layer = setup_.downstream.layers[signal.layer];
  const auto [pad, was_idle] = busy_pads_[signal.layer].try_emplace(signal.pad);
  if (!was_idle) {
    const double since = ns_between(pad->second.start, signal.time);
    if (since < pulse_ns(layer.response)) return join(pulses_[pad->second.pulse - first_pulse_].fed, signal);
    if (since < layer.response.dead_time_ns) return;
  }
  pad->second = {signal.time, first_pulse_ + pulses_.size()};
  pulses_.push_back({signal.time,
                     {{.station = static_cast<std::uint8_t>(setup_.stations.size() + signal.layer),
                       .x = signal.position[0],
                       .y = signal.position[1],
                       .z = static_cast<float>(layer.z),
                       .time = later(signal.time, signal.time_error),
                       .dx = signal.error[0],
                       .dy = signal.error[1],
                       .dt = static_cast<float>(layer.response.time_sigma)}}});
  join(pulses_.back().fed, signal);
}

std::int64_t LayerReadout::read_until(std::int64_t now_ns, bool last, std::vector<FedHit>& hits) {
  if (setup_.downstream.layers.empty()) return kMaxTimeNs;
  const std::int64_t horizon_ns = last ? kMaxTimeNs : now_ns;
  const auto waiting = std::stable_partition(signals_.begin(), signals_.end(),
                                             [&](const PadSignal& signal) { return signal.time.ns < horizon_ns; });
  std::vector<PadSignal> due(signals_.begin(), waiting);
  signals_.erase(signals_.begin(), waiting);
  for (NoiseSource& source : noise_) add_noise(source, now_ns, due);
  std::ranges::stable_sort(due, is_earlier, &PadSignal::time);
  for (const PadSignal& signal : due) take(signal);

  for (std::size_t layer = 0; layer < busy_pads_.size(); ++layer) {
    const std::int64_t dead_ns = std::llround(setup_.downstream.layers[layer].response.dead_time_ns) + 2;
    std::erase_if(busy_pads_[layer], [&](const auto& pad) { return pad.second.start.ns + dead_ns < horizon_ns; });
  }
  for (; !pulses_.empty() && pulses_.front().start.ns + longest_pulse_ns_ < horizon_ns; ++first_pulse_) {
    whole_.push_back(std::move(pulses_.front().fed));
    pulses_.pop_front();
  }
  const std::int64_t complete_ns = horizon_ns - longest_pulse_ns_ - largest_error_ns_;
  std::ranges::stable_sort(whole_, is_earlier, [](const FedHit& fed) { return fed.hit.time; });
  move_hits_before(complete_ns, whole_, hits);
  return complete_ns;
}

}  // namespace fles::sim
