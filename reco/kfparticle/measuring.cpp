#include "reco/kfparticle/measuring.hpp"

#include <algorithm>
#include <limits>

namespace fles {

TrackValues measure_track(const VolumeView& volume, const Track& track, const TrackParameters<float>& flight,
                          const Crossing<float>& crossing, const Point<float>& primary) {
  const DetectorView& detector = volume.detector;
  int station = 0;
  while (station + 1 < detector.station_count &&
         2 * flight.z > detector.stations[station].z() + detector.stations[station + 1].z()) {
    ++station;
  }
  const Vec2<float> miss = crossing.position + crossing.slope * (primary.position.z - detector.target.z) -
                           Vec2<float>{primary.position.x, primary.position.y};
  const Sym2<float> covariance =
      crossing.covariance + corner(transformed(primary.covariance, Point<float>::miss_gradient(crossing.slope)));
  const float slope2 = dot(crossing.slope, crossing.slope);

  TrackValues values{};
  values[kHits] = track.hit_count;
  values[kPixels] = detector.stations[station].pixels ? 1 : 0;
  values[kP] = 1 / flight.inverse_p;
  values[kPt] = values[kP] * sqrt(slope2 / (1 + slope2));
  values[kChi2Ndf] = track.chi2 / static_cast<float>(std::max(track.ndf, 1));
  values[kChi2Primary] = dot(miss, inverse(covariance) * miss);
  values[kImpact] = distance_across(miss, crossing.slope);
  return values;
}

namespace {

/// The live stations that a track must have crossed between the decay and its first hit.
int holes_before(const VolumeView& volume, const Path<float>& path, float from_z, float first_z) {
  const DetectorView& detector = volume.detector;
  int holes = 0;
  for (int s = 0; s < detector.station_count && detector.stations[s].z() < first_z - volume.station_reach; ++s) {
    const float z = detector.stations[s].z();
    const Vec2<float> at = path.line.at(z - detector.target.z);
    holes += z > from_z && detector.is_sensitive(s, at.x, at.y) ? 1 : 0;
  }
  return holes;
}

void measure_place(const VolumeView& volume, const ParticleState<float>& body, std::span<const DaughterView> daughters,
                   Values& values) {
  const Tuple<float, 7>& state = body.estimate.state;
  const float z_variance = body.estimate.covariance(2, 2);
  values[kOvershoot] = std::numeric_limits<float>::lowest();
  for (const DaughterView& daughter : daughters) {
    const TrackParameters<float>& flight = *daughter.flight;
    values[kOvershoot] = std::max(values[kOvershoot], (state(2) - flight.z) / sqrt(z_variance + daughter.z_variance));
    if (!daughter.is_track) continue;
    // A decay that may lie just behind a station is given the benefit of the doubt.
    const float behind = state(2) + volume.station_reach + 2 * sqrt(z_variance);
    values[kHoles] += static_cast<float>(holes_before(volume, *daughter.path, behind, flight.z));
  }
  values[kStationDistance] = std::numeric_limits<float>::max();
  for (int s = 0; s < volume.detector.station_count; ++s) {
    values[kStationDistance] = std::min(values[kStationDistance], abs(state(2) - volume.detector.stations[s].z()));
  }
}

/// The first daughter across the mother's direction, and along it in the mother's rest frame.
void measure_angle(const Mother<float>& mother, Values& values) {
  const auto p = converted<double>(mother.body.momentum());
  const auto q = converted<double>(same_bytes<FourMomentum<float>>(mother.first_daughter));
  const double along = (p.x * q.x + p.y * q.y + p.z * q.z) / sqrt(p.p2());
  const double across2 = std::max(q.p2() - along * along, 0.0);
  const double mass_times_along = p.energy() * along - sqrt(p.p2()) * q.energy();
  values[kQt] = static_cast<float>(sqrt(across2));
  values[kCosTheta] =
      static_cast<float>(mass_times_along / sqrt(square(mass_times_along) + abs(p.mass2()) * across2 + 1e-30));
}

}  // namespace

Values measure_candidate(const VolumeView& volume, const Mother<float>& mother, const Produced<float>& produced,
                         float nominal_mass, std::span<const DaughterView> daughters) {
  constexpr float kTiny = 1e-9F;
  const ParticleState<float>& body = mother.body;
  Values values{};
  values[kP] = sqrt(body.momentum().p2());
  values[kPt] = sqrt(body.momentum().pt2());
  values[kChi2Ndf] = body.chi2 / body.ndf;
  values[kChi2Primary] = produced.chi2;
  values[kImpact] = produced.impact;
  values[kMass] = body.mass();
  values[kMassPull] = (body.mass() - nominal_mass) / (body.mass_error() + kTiny);
  values[kDecayLength] = produced.length;
  values[kDecaySignificance] = produced.length / (produced.length_error + kTiny);
  values[kCtau] = produced.ctau;
  float inverse_sum = 0;
  for (const DaughterView& daughter : daughters) inverse_sum += 1 / (daughter.chi2_primary + kTiny);
  values[kDaughtersChi2Primary] = static_cast<float>(daughters.size()) / inverse_sum;
  measure_place(volume, body, daughters, values);
  measure_angle(mother, values);

  // The chance that a primary track has a large chi2_primary falls with about this power of it.
  constexpr float kTailPower = 2.5F;
  constexpr float kHoleCost = 6;  // One hit in twenty is missing.
  values[kOdds] = 2 * kTailPower * static_cast<float>(daughters.size()) * rough_log(values[kDaughtersChi2Primary]) -
                  body.chi2 - produced.chi2 - kHoleCost * values[kHoles];
  return values;
}

}  // namespace fles
