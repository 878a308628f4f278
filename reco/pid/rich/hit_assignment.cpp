#include "reco/pid/rich/hit_assignment.hpp"

#include <numbers>

#include "reco/detector/tabulation.hpp"

namespace fles::rich {
namespace {

// Lengths are shares of an electron's radius.
/// A ring claims the hits so near it, and the free ones so near are its background.
constexpr float kClaimed = 0.3F;
constexpr float kBeside = 0.6F;
/// No free hit does not prove that there is no background.
constexpr float kUnseenHits = 1;
constexpr int kSweeps = 2;

}  // namespace

HitAssignment::HitAssignment(const Scale& scale, const RingSettings& settings, const CpuCode& code)
    : scale_(scale), settings_(settings), code_(code), fit_(scale, code), near_(kMostRingTileHits + kMostLanes) {}

void HitAssignment::stake_claim(const Frame& frame, const Candidate& ring) {
  const auto first = static_cast<int>(rows_.size());
  const float beside = kBeside * scale_.electron_radius;
  float strays = kUnseenHits;
  for (const bool free : {false, true}) {
    const int count = code_.call(frame.near(ring.tile, ring.ellipse, beside, free, near_.data()));
    for (const int row : std::span(near_).first(count)) {
      const auto& [photon, state] = frame.hit_at(row);
      const Miss miss(photon, ring.ellipse, ring.time);
      if (state == HitState::kTaken || square(miss.delay) * photon.time_weight > square(settings_.hit_sigmas)) continue;
      if (abs(miss.distance) < kClaimed * scale_.electron_radius) rows_.push_back(row);
      strays += free ? 1 : 0;
    }
  }
  const float area =
      2 * std::numbers::pi_v<float> * ring.ellipse.size * (2 * kBeside - kClaimed) * scale_.electron_radius;
  claims_.push_back({first, static_cast<int>(rows_.size()) - first, strays / area});
  chi2_.resize(rows_.size());
  densities_.resize(rows_.size());
}

void HitAssignment::spread(const Frame& frame, const Claim& claim, const Candidate& ring) {
  const auto hits = frame.photons(std::span(rows_).subspan(claim.first, claim.count), memory_);
  code_.call(MeasureMisses{hits, ring.ellipse, ring.time, &misses_});
  for (int i = 0; i < claim.count; ++i) {
    const int entry = claim.first + i;
    chi2_[entry] = misses_.chi2[i];
    totals_[rows_[entry]] += densities_[entry] = ring.photons * misses_.density[i];
  }
}

void HitAssignment::withdraw(const Claim& claim) {
  for (int entry = claim.first; entry < claim.first + claim.count; ++entry) totals_[rows_[entry]] -= densities_[entry];
}

bool HitAssignment::is_contested(const Claim& claim) const {
  for (int entry = claim.first; entry < claim.first + claim.count; ++entry) {
    if (totals_[rows_[entry]] - densities_[entry] > claim.background) return true;
  }
  return false;
}

void HitAssignment::refit(const Frame& frame, const Claim& claim, Candidate& ring) {
  ring.photons = 0;
  const auto hits = in_columns<Photon>(memory_, claim.count, [&](int i) {
    const int entry = claim.first + i;
    const float share = probability(claim, entry);
    ring.photons += share;
    Photon<float> photon = frame.hit_at(rows_[entry]).photon;
    photon.weight *= share * (kProfileFreedom + 1) / (kProfileFreedom + chi2_[entry]);
    photon.time_weight *= share;
    return photon;
  });
  fit_.step<kEllipseParameters>(hits, 0, 0, ring);
}

float HitAssignment::gain_of(const Claim& claim, const Candidate& ring) const {
  constexpr double kLeastChance = 1e-200;
  double without = 1;
  for (int entry = claim.first; entry < claim.first + claim.count; ++entry) without *= 1 - probability(claim, entry);
  return static_cast<float>(-portable_log(larger(without, kLeastChance))) - ring.photons -
         ring.prior.cost(ring.ellipse);
}

void HitAssignment::deal(const Frame& frame, std::span<Candidate> rings) {
  claims_.clear();
  rows_.clear();
  totals_.assign(frame.size(), 0);
  for (const Candidate& ring : rings) {
    stake_claim(frame, ring);
    spread(frame, claims_.back(), ring);
  }
  for (int sweep = 1; sweep <= kSweeps; ++sweep) {
    // The weakest come first, so that of two that make each other needless the stronger stays.
    for (std::size_t number = rings.size(); number-- > 0;) {
      Claim& claim = claims_[number];
      Candidate& ring = rings[number];
      if (!is_contested(claim)) continue;
      refit(frame, claim, ring);
      const bool stays =
          fit_.is_plausible(ring.ellipse) && (sweep < kSweeps || gain_of(claim, ring) >= settings_.min_score);
      withdraw(claim);
      if (!stays) claim.count = 0;
      spread(frame, claim, ring);
    }
  }
  // The least probability is above a half, so no two rings get one hit.
  for (Claim& claim : claims_) {
    int kept = 0;
    for (int entry = claim.first; entry < claim.first + claim.count; ++entry) {
      if (probability(claim, entry) >= settings_.min_probability) rows_[claim.first + kept++] = rows_[entry];
    }
    claim.count = kept < settings_.min_hits ? 0 : kept;
  }
}

}  // namespace fles::rich
