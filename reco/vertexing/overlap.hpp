#pragma once

#include <array>
#include <limits>

#include "reco/menu.hpp"
#include "reco/vertexing/vertex_update.hpp"

namespace fles {

/// What the threads of one OverlapFit have in common.
template <int kCollisions>
struct OverlapShared {
  static constexpr int kMostSeeds = 64;
  static constexpr int kCollisionsAtOnce = kCollisions;

  std::array<TrackSums<float>, kCollisionsAtOnce * kMostLanes> sums;
  std::array<int, kMostSeeds> seeds;  ///< Rows of tracks, the best first.
  std::array<float, kMostSeeds> seed_scores;
  std::array<double, kMostSeeds> seed_odds;
  int seed_count;
  std::array<bool, kCollisionsAtOnce> moving;
};

/// The memory of one OverlapFit. Lanes may write beyond its floats, by less than a pack in each of its columns.
struct OverlapMemory {
  static constexpr int kFloatsPerTrack = kFields<VertexTrack> + 5;

  float* floats;
  /// As many as there are tracks. That suffices, since a valid collision has more than one and a half.
  FittedCollision *collisions, *saved_collisions;
};

/// Finds the collisions among tracks that overlap in time, with the lanes `L` on the Group `G`. It adds one at a time,
/// at a track that those so far do not explain, refits all by expectation-maximisation, and stops at the first that
/// does not raise the likelihood enough.
template <class L, class G, class Shared>
class OverlapFit {
 public:
  FLES_INLINE OverlapFit(Shared& shared, const EventSettings& settings, const BeamSpot& spot, int size,
                         const OverlapMemory& memory)
      : shared_(shared),
        settings_(settings),
        spot_(spot),
        memory_(memory),
        tracks_{memory.floats, (size + L::kWidth - 1) / L::kWidth * L::kWidth, size},
        seed_weight_(memory.floats + kFields<VertexTrack> * tracks_.stride),
        inverse_density_(seed_weight_ + tracks_.stride),
        saved_inverse_density_(inverse_density_ + tracks_.stride),
        best_(saved_inverse_density_ + tracks_.stride),
        primary_share_(best_ + tracks_.stride) {}

  /// `track_at(row)` gives a VertexTrack. Returns false if there may be more collisions than the budget allows.
  template <class TrackAt>
  FLES_INLINE bool fit(const TrackAt& track_at) {
    load(track_at);
    weigh();
    for (;;) {
      const int seed = best_seed();
      if (seed == kNone) return true;
      if (count_ == settings_.max_overlapping) return false;
      if (!try_collision_at(track(seed))) return true;
      if (count_ == 1) follow_first_collision();
    }
  }

  /// They lie in OverlapMemory::collisions.
  [[nodiscard]] FLES_INLINE int collision_count() const { return count_; }
  /// An index into those, or kNone.
  [[nodiscard]] FLES_INLINE int collision_of(int row) const { return static_cast<int>(best_[row]); }
  [[nodiscard]] FLES_INLINE bool is_primary(int row) const { return primary_share_[row] > 0.5F; }

 private:
  using T = typename L::Real;
  static constexpr float kSeedTracks = 3;       ///< What a collision is assumed to have before it is fitted.
  static constexpr float kSearchedLength2 = 1;  ///< cm^2
  static constexpr float kFirstCharmShare = 0.2F;

  [[nodiscard]] FLES_INLINE VertexTrack<float> track(int row) const { return tracks_.load<OneLane<float>>(row); }

  template <class TrackAt>
  FLES_INLINE void load(const TrackAt& track_at) const {
    group_.for_each(tracks_.stride, [&](int row) {
      store_in_columns(track_at(smaller(row, tracks_.size - 1)), memory_.floats, tracks_.stride, row);
    });
    weigh_seeds();
  }

  /// Where the beam spot is not as the setup says, further collisions are expected near the first.
  FLES_INLINE void follow_first_collision() {
    const Collision& first = memory_.collisions[0].collision;
    const Vec2<float> off = first.position - spot_.position;
    const bool is_off_beam = dot(off, off) > kOffSpotChi2 * spot_.xy_variance;
    const bool is_off_target = square(first.dz) > kOffSpotChi2 * spot_.z_variance;
    if (is_off_beam) {
      spot_.position = first.position;
      spot_.xy_variance *= 2;
    }
    if (is_off_target) {
      spot_.dz = first.dz;
      spot_.z_variance = 2 * spot_.z_variance + memory_.collisions[0].covariance(2, 2);
    }
    if (is_off_beam || is_off_target) weigh_seeds();
  }

  /// A good seed is precise, and may well come from the beam spot.
  FLES_INLINE void weigh_seeds() const {
    const Collision anywhere{spot_.position, spot_.dz, 0, 1, spot_.xy_variance, spot_.z_variance};
    group_.template for_each_pack<L>(tracks_.size, [&](Pack pack) {
      VertexTrack<T> seed = tracks_.load<L>(pack.first);
      seed.t = 0.0F;
      const T kernel = larger<T>(1e-3F, Match<T>(seed, anywhere).position_kernel);
      L::store(seed_weight_ + pack.first, square(square(kernel)) / sqrt(determinant(seed.covariance)));
    });
  }

  /// Of the precise tracks that are explained worst, the one that would explain most of the others.
  [[nodiscard]] FLES_INLINE int best_seed() const {
    group_.once([&] { list_seeds(); });
    if (shared_.seed_count == 0) return kNone;
    group_.template for_each_pack<L>(shared_.seed_count, [&](Pack pack) { rate_seeds(pack); });
    int best = 0;
    for (int seed = 1; seed < shared_.seed_count; ++seed) {
      if (shared_.seed_odds[best] < shared_.seed_odds[seed]) best = seed;
    }
    // A trial is worth its time where these few tracks promise a good part of the gain.
    constexpr float kShareOfGain = 0.4F;
    LogProduct gain;
    gain.multiply(shared_.seed_odds[best]);
    return count_ == 0 || gain.value() > kShareOfGain * settings_.split_gain ? shared_.seeds[best] : kNone;
  }

  /// In order of falling score, and then of rows.
  FLES_INLINE void list_seeds() const {
    constexpr int kLeastSeeds = 16;
    constexpr int kTracksPerSeed = 32;
    const int most = smaller(kLeastSeeds + tracks_.size / kTracksPerSeed, Shared::kMostSeeds);
    int count = 0;
    float least_score = count_ == 0 ? 0 : 1;
    for (int row = 0; row < tracks_.size; ++row) {
      const float score = seed_weight_[row] * inverse_density_[row];
      if (!(score > least_score)) continue;
      count = smaller(count + 1, most);
      int place = count - 1;
      for (; place > 0 && shared_.seed_scores[place - 1] < score; --place) {
        shared_.seed_scores[place] = shared_.seed_scores[place - 1];
        shared_.seeds[place] = shared_.seeds[place - 1];
      }
      shared_.seed_scores[place] = score;
      shared_.seeds[place] = row;
      if (count == most) least_score = shared_.seed_scores[most - 1];
    }
    shared_.seed_count = count;
  }

  /// The likelihood ratio of the other seeds, with and without a collision at each of these.
  FLES_INLINE void rate_seeds(Pack pack) const {
    constexpr double kSureOdds = 1e200;
    const VertexTrack<T> own = tracks_.gather<L>(L::gather(shared_.seeds.data(), L::items(pack)));
    std::array<double, L::kWidth> odds;
    for (double& one : odds) one = 1;
    for (int seed = 0; seed < shared_.seed_count; ++seed) {
      const VertexTrack<float> other = track(shared_.seeds[seed]);
      VertexTrack<T> pair = own;
      pair.position = own.position + converted<T>(other.slope * spot_.dz);
      pair.slope = own.slope - converted<T>(other.slope);
      pair.covariance = own.covariance + converted<T>(other.covariance);
      pair.t_weight = own.t_weight * other.t_weight / (own.t_weight + other.t_weight);
      const Match<T> match(
          pair, {other.position + other.slope * spot_.dz, spot_.dz, other.t, kSeedTracks, 0, spot_.z_variance});
      const T ratio = 1.0F + match.as_primary * inverse_density_[shared_.seeds[seed]];
      std::array<float, L::kWidth> ratios;
      L::store(ratios.data(), select(L::to_real(L::items(pack)) == static_cast<float>(seed), T(1.0F), ratio));
      for (int lane = 0; lane < L::kWidth; ++lane) odds[lane] = smaller(kSureOdds, odds[lane] * ratios[lane]);
    }
    for (int lane = 0; lane < pack.count; ++lane) shared_.seed_odds[pack.first + lane] = odds[lane];
  }

  /// Where the search for the seed's collision begins.
  [[nodiscard]] FLES_INLINE Collision start_at(const VertexTrack<float>& seed, float blur, bool is_first) const {
    constexpr float kLongTarget2 = 6;  // cm^2
    float dz = spot_.dz;
    // In a long target, the seed tells of the vertex only that it is near where the seed passes the beam.
    if (spot_.z_variance > kLongTarget2) {
      blur += spot_.xy_variance;
      const Vec2<float> to_beam = spot_.position - (seed.position + seed.slope * dz);
      dz += dot(seed.slope, to_beam) / (dot(seed.slope, seed.slope) + blur / spot_.z_variance);
    }
    // The first one does not trust the target to be where the setup has it.
    const float blur_z = spot_.z_variance + (is_first ? kSearchedLength2 : 0);
    return {seed.position + seed.slope * dz,
            dz,
            seed.t,
            kSeedTracks,
            blur,
            blur_z,
            0,
            0,
            spot_.resolves_charm ? kFirstCharmShare : 0};
  }

  [[nodiscard]] FLES_INLINE bool try_collision_at(const VertexTrack<float>& seed) {
    const int before = count_++;
    const float blur = 0.5F * (seed.covariance.xx + seed.covariance.yy);
    least_variance_ = smaller(blur, least_variance_);
    group_.for_each(before, [&](int k) { memory_.saved_collisions[k] = memory_.collisions[k]; });
    group_.template for_each_pack<L>(tracks_.size, [&](Pack pack) {
      L::store(saved_inverse_density_ + pack.first, L::load(inverse_density_ + pack.first));
    });
    group_.once([&] { memory_.collisions[before] = {start_at(seed, blur, before == 0), {}, 0, 0, 0, 0, 0}; });
    converge();

    bool accepted = before == 0 || gain_over_saved() > settings_.split_gain;
    for (int k = 0; k < count_ && accepted; ++k) accepted = is_valid(memory_.collisions[k]);
    if (accepted) return true;
    count_ = before;
    group_.for_each(before, [&](int k) { memory_.collisions[k] = memory_.saved_collisions[k]; });
    weigh();
    return false;
  }

  /// What the last collision has added to the logarithm of the likelihood.
  [[nodiscard]] FLES_INLINE double gain_over_saved() const {
    LogProduct ratio;
    for (int row = 0; row < tracks_.size; ++row)
      ratio.multiply(double{saved_inverse_density_[row]} / inverse_density_[row]);
    double gain = ratio.value();
    for (int k = 0; k < count_; ++k) gain -= likelihood_cost(memory_.collisions[k], spot_);
    for (int k = 0; k + 1 < count_; ++k) gain += likelihood_cost(memory_.saved_collisions[k], spot_);
    return gain;
  }

  /// Tracks through the same sensors share their errors. So what widens a collision can also shift a part of it.
  [[nodiscard]] FLES_INLINE static float shared_variance(const FittedCollision& a, const FittedCollision& b,
                                                         float Collision::*spread, float least_error) {
    return larger(a.collision.*spread, b.collision.*spread) + square(least_error);
  }

  [[nodiscard]] FLES_INLINE bool is_valid(const FittedCollision& fitted) const {
    // Two vertices that share their tracks only model the errors' shape better.
    constexpr float kLeastPurity = 0.25F;
    // A vertex of few tracks at the very time of another collision is rather a decay or an interaction in the target.
    constexpr float kSameTimeChi2 = 9;
    constexpr float kResolvedChi2 = 16;
    constexpr float kClockError = 0.3F;    // ns
    constexpr float kPlaceError = 0.002F;  // cm

    bool coincides = false;
    for (int k = 0; k < count_; ++k) {
      const FittedCollision& other = memory_.collisions[k];
      if (!(other.primaries > fitted.primaries)) continue;
      const float time_chi2 =
          square(other.collision.t - fitted.collision.t) /
          (fitted.t_variance + other.t_variance + shared_variance(fitted, other, &Collision::spread_t, kClockError));
      coincides = coincides || time_chi2 < kSameTimeChi2;
      // The tracks of one sensor that is out of place would make a vertex of their own.
      if (time_chi2 < kResolvedChi2 && is_uncalibrated(other)) return false;
      const float common = shared_variance(fitted, other, &Collision::spread_xy, kPlaceError);
      const Vec2<float> apart = other.collision.position - fitted.collision.position;
      const Sym2<float> covariance =
          corner(fitted.covariance) + corner(other.covariance) + Sym2<float>{common, 0, common};
      if (time_chi2 + dot(apart, inverse(covariance) * apart) < kResolvedChi2) return false;
    }
    const int least = larger(settings_.min_primaries, coincides ? kMostProngs + 1 : 0);
    return fitted.primaries > static_cast<float>(least) - 0.5F && fitted.purity > kLeastPurity;
  }

  FLES_INLINE void converge() const {
    constexpr int kMostRounds = 20;
    constexpr int kAtOnce = Shared::kCollisionsAtOnce;
    bool moving = true;
    for (int round = 0; round < kMostRounds && moving; ++round) {
      weigh();
      moving = false;
      for (int first = 0; first < count_; first += kAtOnce) {
        FittedCollision* const some = memory_.collisions + first;
        const int count = smaller(count_ - first, kAtOnce);
        const SumTracks sum{tracks_, some, inverse_density_, shared_.sums.data()};
        group_.template for_each_pack<L>(count * kMostLanes, [&](Pack pack) { sum(L{}, pack); });
        group_.for_each(count, [&](int k) {
          shared_.moving[k] = update_vertex(some[k], total_of(&shared_.sums[k * kMostLanes]), spot_, least_variance_);
        });
        for (int k = 0; k < count; ++k) moving = moving || shared_.moving[k];
      }
    }
    group_.for_each(
        count_, [&](int k) { memory_.collisions[k].collision.blur_xy = memory_.collisions[k].collision.blur_z = 0; });
    weigh();
  }

  /// The expectation step.
  FLES_INLINE void weigh() const {
    const WeighTracks weigh_tracks{tracks_, memory_.collisions, count_, square(settings_.time_sigmas), inverse_density_,
                                   best_,   primary_share_};
    group_.template for_each_pack<L>(tracks_.size, [&](Pack pack) {
      weigh_tracks(L{}, pack);
      for (int lane = pack.count; lane < L::kWidth; ++lane) inverse_density_[pack.first + lane] = 0;
    });
  }

  G group_{};
  Shared& shared_;
  const EventSettings& settings_;
  BeamSpot spot_;
  OverlapMemory memory_;
  ColumnsView<VertexTrack> tracks_;
  float *seed_weight_, *inverse_density_, *saved_inverse_density_, *best_, *primary_share_;
  int count_ = 0;
  float least_variance_ = std::numeric_limits<float>::max();  ///< Of a seed's position.
};

}  // namespace fles
