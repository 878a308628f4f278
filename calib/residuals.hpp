#pragma once

#include <array>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "calib/geometry.hpp"
#include "reco/data/tracks.hpp"

namespace fles::calib {

class NormalEquations;

/// x, y and t.
inline constexpr std::size_t kAxes = 3;

/// A hit less the prediction of its track's other hits, in cm and ns. What cannot be predicted has the error 0.
struct Residual {
  int part;
  std::array<float, kAxes> value, error;
};

/// Of the residuals along one axis.
struct ResidualSums {
  double count = 0;
  double weight = 0, weighted = 0;
  double pull_squares = 0;

  ResidualSums& operator+=(const ResidualSums& other);
  [[nodiscard]] double mean() const { return weighted / weight; }
  [[nodiscard]] double error_of_mean() const { return 1 / std::sqrt(weight); }
  /// About the mean.
  [[nodiscard]] double pull_width() const {
    return std::sqrt(std::max(pull_squares - weighted * mean(), 0.0) / (count - 1));
  }
};

struct PartSums {
  std::uint64_t hits = 0;  ///< On tracks or not.
  std::array<ResidualSums, kAxes> residuals{};
  /// The tracks that have crossed it and would have been found without it, and those of them that have a hit on it.
  std::uint64_t crossings = 0, found = 0;
};

/// A station that is out of place as a whole.
struct StationOffset {
  std::size_t station;
  double distance;  ///< The root mean square of what that adds to its residuals; cm.
};

/// How well the hits agree with their tracks, in a memory that does not grow with the tracks.
class ResidualSurvey {
 public:
  /// So many residuals of each station, and chi2 of tracks, are kept.
  static constexpr std::size_t kMostKept = 30'000;

  /// The geometry must outlive it.
  explicit ResidualSurvey(const Geometry& given);
  ~ResidualSurvey();
  ResidualSurvey(ResidualSurvey&& other) noexcept;

  /// Whether a track is fast and long enough to judge sensors by.
  [[nodiscard]] bool suits(const Track& track) const;
  /// Of such a track, whose `hits` are as in the input. Returns their residuals.
  std::vector<Residual> add(const Track& found, std::span<const Hit> hits, bool timed);
  /// Counts the tracker's hits in `core`.
  void count(const Hits& hits, TimeRange core);
  /// The same from Quality::hits_by_station.
  void count(std::span<const std::uint64_t> by_station);

  /// The fewest stations that explain the residuals, the most significant first. `dispersion` is the chi2 that
  /// chance gives for each constant.
  [[nodiscard]] std::vector<StationOffset> station_offsets(double dispersion) const;

  const Geometry& geometry;
  std::uint64_t tracks = 0;
  std::vector<PartSums> parts;
  std::vector<std::vector<Residual>> kept;  ///< By station.
  std::vector<double> chi2s;                ///< For a degree of freedom.

 private:
  int least_stations_;
  std::unique_ptr<NormalEquations> stations_;
  std::vector<std::array<double, kMotions * kMotions + 1>> reaches_;  ///< For each station: sum of J^T J, and count.
};

}  // namespace fles::calib
