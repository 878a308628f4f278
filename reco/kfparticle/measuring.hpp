#pragma once

#include <limits>

#include "reco/data/variables.hpp"
#include "reco/kfparticle/at_target.hpp"
#include "reco/kfparticle/fitting.hpp"
#include "reco/math/functions.hpp"

// Works out the variables.

namespace fles {

/// The chance that a primary track has a large chi2_primary falls with about this power of it.
inline constexpr float kTailPower = 2.5F;
/// What it adds to the odds that a daughter is identified as a nucleus, which few tracks are.
inline constexpr float kNucleusOdds = 12;

[[nodiscard]] FLES_INLINE float odds_of(float chi2_primary) { return 2 * kTailPower * rough_log(chi2_primary); }

/// The species that a track may have; `found` is from other detectors, or null.
[[nodiscard]] FLES_INLINE std::uint16_t species_of(const Track& track, const std::uint16_t* found) {
  const std::uint16_t own = track.species == 0 ? std::uint16_t{kUnidentified} : track.species;
  if (found == nullptr) return own;
  return (own & *found) != 0 ? static_cast<std::uint16_t>(own & *found) : *found;
}

[[nodiscard]] FLES_INLINE bool is_nucleus(std::uint16_t species) { return (species & ~kNuclei) == 0; }

/// For the mass that the track's fit assumed.
[[nodiscard]] FLES_INLINE TrackValues measure_track(const VolumeView& volume, const Track& track,
                                                    const TrackParameters<float>& parameters,
                                                    const Crossing<float>& crossing, const Point<float>& primary) {
  const DetectorView& detector = volume.detector;
  int station = 0;
  while (station + 1 < detector.station_count &&
         2 * parameters.z > detector.stations[station].z() + detector.stations[station + 1].z()) {
    ++station;
  }
  const Vec2<float> miss = crossing.position + crossing.slope * (primary.position.z - detector.vertex_z) -
                           Vec2<float>{primary.position.x, primary.position.y};
  const Sym2<float> covariance =
      crossing.covariance + corner(transformed(primary.covariance, Point<float>::miss_gradient(crossing.slope)));
  const float slope2 = dot(crossing.slope, crossing.slope);

  TrackValues values{};
  values[kHits] = track.hit_count;
  values[kDedx] = track.dedx > 0 ? track.dedx : kUnmeasured;
  values[kCharge] = static_cast<float>(larger(abs(int{track.charge}), 1));
  values[kPixels] = detector.stations[station].pixels ? 1 : 0;
  values[kP] = 1 / parameters.inverse_p;
  values[kPt] = values[kP] * sqrt(slope2 / (1 + slope2));
  values[kChi2Ndf] = track.chi2 / static_cast<float>(larger(track.ndf, 1));
  values[kChi2Primary] = dot(miss, inverse(covariance) * miss);
  values[kImpact] = distance_across(miss, crossing.slope);
  return values;
}

struct DaughterView {
  float z, z_variance;      ///< Of its first hit, or its decay.
  const Path<float>* path;  ///< Null unless it is a track.
  float chi2_primary;
  bool is_nucleus;
};

/// The live stations that a track must have crossed between the decay and its first hit.
FLES_INLINE int holes_before(const VolumeView& volume, const Path<float>& path, float from_z, float first_z) {
  const DetectorView& detector = volume.detector;
  int holes = 0;
  for (int s = 0; s < detector.station_count && detector.stations[s].z() < first_z - volume.station_reach; ++s) {
    const float z = detector.stations[s].z();
    const Vec2<float> at = path.line.at(z - detector.vertex_z);
    holes += z > from_z && detector.is_sensitive(s, at.x, at.y) ? 1 : 0;
  }
  return holes;
}

/// The first daughter across the mother's direction, and along it in the mother's rest frame.
FLES_INLINE void measure_angle(const Mother<float>& mother, Values& values) {
  const auto p = converted<double>(mother.particle.momentum());
  const auto q = converted<double>(same_bytes<FourMomentum<float>>(mother.daughters[0]));
  const double along = (p.x * q.x + p.y * q.y + p.z * q.z) / sqrt(p.p2());
  const double across2 = larger(0.0, q.p2() - along * along);
  const double mass_times_along = p.energy() * along - sqrt(p.p2()) * q.energy();
  values[kQt] = static_cast<float>(sqrt(across2));
  values[kCosTheta] =
      static_cast<float>(mass_times_along / sqrt(square(mass_times_along) + abs(p.mass2()) * across2 + 1e-30));
}

/// The field has turned a charged mother on her way from the primary vertex.
[[nodiscard]] FLES_INLINE Vec3<float> momentum_at_origin(const ParticleState<float>& particle,
                                                         const Produced<float>& produced) {
  const FourMomentum<float> p = particle.momentum();
  if (particle.charge == 0) return {p.x, p.y, p.z};
  return Vec3<float>{produced.slope.x, produced.slope.y, 1} * sqrt(p.p2() / (1 + dot(produced.slope, produced.slope)));
}

/// `daughter_at(d)` gives a DaughterView.
template <class DaughterAt>
[[nodiscard]] FLES_INLINE Values measure_candidate(const VolumeView& volume, const Mother<float>& mother,
                                                   const Produced<float>& produced, float nominal_mass, int daughters,
                                                   const DaughterAt& daughter_at) {
  constexpr float kTiny = 1e-9F;
  const ParticleState<float>& particle = mother.particle;
  Values values{};
  values[kP] = sqrt(particle.momentum().p2());
  const Vec3<float> born = momentum_at_origin(particle, produced);
  const float pt2 = square(born.x) + square(born.y);
  const double transverse_mass2 = double{pt2} + larger(particle.momentum().mass2(), 0.0F) + kTiny;
  values[kPt] = sqrt(pt2);
  values[kRapidity] = static_cast<float>(
      logarithm((sqrt(transverse_mass2 + square<double>(born.z)) + born.z) / sqrt(transverse_mass2)));
  values[kChi2Ndf] = particle.chi2 / particle.ndf;
  values[kChi2Primary] = produced.chi2;
  values[kImpact] = produced.impact;
  values[kMass] = particle.mass();
  values[kMassPull] = (particle.mass() - nominal_mass) / (particle.mass_error() + kTiny);
  values[kDecayLength] = produced.length;
  values[kDecaySignificance] = produced.length / (produced.length_error + kTiny);
  values[kCtau] = produced.ctau;
  measure_angle(mother, values);

  const float z = particle.estimate.state(2);
  const float z_variance = particle.estimate.covariance(2, 2);
  // A decay that may lie just behind a station is given the benefit of the doubt.
  const float behind = z + volume.station_reach + 2 * sqrt(z_variance);
  float inverse_sum = 0;
  // A nucleus hardly leaves the line of its mother, and counts by itself.
  float of_nuclei = 0, others = 0, others_inverse_sum = 0;
  values[kOvershoot] = std::numeric_limits<float>::lowest();
  for (int d = 0; d < daughters; ++d) {
    const DaughterView daughter = daughter_at(d);
    inverse_sum += 1 / (daughter.chi2_primary + kTiny);
    if (daughter.is_nucleus) {
      of_nuclei += kNucleusOdds + odds_of(1 + daughter.chi2_primary);
    } else {
      others += 1;
      others_inverse_sum += 1 / (daughter.chi2_primary + kTiny);
    }
    values[kOvershoot] = larger((z - daughter.z) / sqrt(z_variance + daughter.z_variance), values[kOvershoot]);
    if (daughter.path != nullptr)
      values[kHoles] += static_cast<float>(holes_before(volume, *daughter.path, behind, daughter.z));
  }
  values[kDaughtersChi2Primary] = static_cast<float>(daughters) / inverse_sum;
  values[kStationDistance] = std::numeric_limits<float>::max();
  for (int s = 0; s < volume.detector.station_count; ++s) {
    values[kStationDistance] = smaller(abs(z - volume.detector.stations[s].z()), values[kStationDistance]);
  }

  constexpr float kHoleCost = 6;  // One hit in twenty is missing.
  values[kOdds] = of_nuclei + (others > 0 ? others * odds_of(others / others_inverse_sum) : 0) - particle.chi2 -
                  produced.chi2 - kHoleCost * values[kHoles];
  return values;
}

/// Like the odds, but with the tails that hard scatters give to each chi2, and with the event's size and the lifetime.
[[nodiscard]] FLES_INLINE float score_of(const Values& values, int daughters, float ctau, std::uint32_t primaries) {
  constexpr float kPerDaughter = 2.15F;
  constexpr float kPerPrimaries = 2;
  constexpr float kPerVertexChi2 = 2.2F, kVertexCore = 4;
  constexpr float kPerPointingChi2 = 3.7F, kPointingCore = 6;
  constexpr float kPerHole = 1.5F;
  constexpr float kPerLifetime = 2.5F;
  constexpr float kWrongHitCost = 5, kOvershootSigmas = 3;
  return kPerDaughter * static_cast<float>(daughters) * rough_log(values[kDaughtersChi2Primary]) -
         kPerPrimaries * rough_log(static_cast<float>(primaries) + 1) -
         kPerVertexChi2 * rough_log(1 + values[kChi2Ndf] / kVertexCore) -
         kPerPointingChi2 * rough_log(1 + values[kChi2Primary] / kPointingCore) - kPerHole * values[kHoles] -
         (ctau > 0 ? kPerLifetime * abs(values[kCtau]) / ctau : 0) -
         (values[kOvershoot] > kOvershootSigmas ? kWrongHitCost : 0);
}

}  // namespace fles
