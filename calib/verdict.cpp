#include "calib/verdict.hpp"

#include <fmt/format.h>

#include <map>

#include "calib/median.hpp"

namespace fles::calib {
namespace {

/// Less than this share of a residual's error widens it by under 12%.
constexpr double kHarmlessShare = 0.5;
constexpr double kLeastSignificance = 6;

double in_two_digits(double value) { return std::stod(fmt::format("{:.2g}", value)); }

/// Such as "station 3" or "stations 0 to 7".
std::string stations_text(const std::vector<std::size_t>& stations) {
  if (stations.size() == 1) return fmt::format("station {}", stations.front());
  if (stations.size() > 2 && stations.back() - stations.front() + 1 == stations.size())
    return fmt::format("stations {} to {}", stations.front(), stations.back());
  return fmt::format("stations {} and {}", fmt::join(stations.begin(), stations.end() - 1, ", "), stations.back());
}

class Judge {
 public:
  explicit Judge(const ResidualSurvey& survey) : survey_(survey), parts_(survey.geometry.parts) {
    for (std::size_t s = 0; s < survey.kept.size(); ++s) {
      PartSums& sums = stations_.emplace_back();
      for (int part = 0; part < parts_.size(); ++part) {
        if (parts_[part].station != s) continue;
        sums.hits += survey.parts[part].hits;
        sums.crossings += survey.parts[part].crossings;
        sums.found += survey.parts[part].found;
        for (std::size_t axis = 0; axis < kAxes; ++axis) sums.residuals[axis] += survey.parts[part].residuals[axis];
      }
    }
  }

  std::vector<std::string> findings() {
    find_missing_hits();
    find_scatter(0, "the sensors of {} are off by about {} each", length_text);
    find_offsets();
    find_scatter(2, "the clocks of the sensors of {} are off by about {} each", time_text);
    find_clocks();
    return findings_;
  }

  /// After findings().
  [[nodiscard]] std::string lost_stations() const { return lacking_.empty() ? "" : stations_text(lacking_); }

 private:
  static std::string time_text(double ns) { return fmt::format("{:g} ns", in_two_digits(ns)); }

  /// The error of the residuals that count most.
  [[nodiscard]] double usual_error(std::size_t station, std::size_t axis) const {
    const ResidualSums& sums = stations_[station].residuals[axis];
    return sums.count > 0 ? std::sqrt(sums.count / sums.weight) : std::numeric_limits<double>::infinity();
  }

  /// The other hits predict one on the first or last station badly, but an offset there does no less harm.
  [[nodiscard]] double harmless(std::size_t axis) const {
    std::vector<double> errors;
    for (std::size_t s = 0; s < stations_.size(); ++s) {
      if (stations_[s].residuals[axis].count > 0) errors.push_back(usual_error(s, axis));
    }
    return kHarmlessShare * median_of(errors);
  }

  void find_missing_hits() {
    constexpr std::uint64_t kLeastCrossings = 100;

    std::uint64_t found = 0, crossings = 0;
    for (std::size_t s = 0; s < stations_.size(); ++s) {
      const PartSums& sums = stations_[s];
      if (sums.crossings < kLeastCrossings || 2 * sums.found > sums.crossings || 2 * sums.hits < sums.crossings)
        continue;
      lacking_.push_back(s);
      found += sums.found;
      crossings += sums.crossings;
    }
    if (lacking_.empty()) return;
    findings_.push_back(
        fmt::format("only {}% of the tracks through {} find a hit there, so sensors or clocks are far off",
                    100 * found / crossings, stations_text(lacking_)));
  }

  void find_offsets() {
    for (const auto& [station, distance] : survey_.station_offsets(dispersion_[0])) {
      // The few hits that tracks find on a station that is far off do not tell how far.
      if (distance > std::min(harmless(0), harmless(1)) && std::ranges::count(lacking_, station) == 0)
        findings_.push_back(fmt::format("station {} is off by about {}", station, length_text(distance)));
    }
  }

  /// Against the median, as a clock that is ahead makes all others seem behind.
  void find_clocks() {
    std::vector<double> means;
    for (const PartSums& sums : stations_) {
      if (sums.residuals[2].count > 0) means.push_back(sums.residuals[2].mean());
    }
    const auto count = static_cast<double>(means.size());
    for (std::size_t s = 0; s < stations_.size(); ++s) {
      const ResidualSums& sums = stations_[s].residuals[2];
      if (sums.count == 0) continue;
      const double offset = std::abs(sums.mean() - median_of(means)) * (count - 1) / count;
      if (offset > std::max(kHarmlessShare * usual_error(s, 2),
                            kLeastSignificance * sums.error_of_mean() * std::sqrt(dispersion_[2])))
        findings_.push_back(fmt::format("the clock of station {} is off by about {}", s, time_text(offset)));
    }
  }

  /// The finder drops a hit that is far off a precise track, so only the others show a large offset in full. The mean
  /// product of two residuals of one sensor is the square of its offset.
  [[nodiscard]] double size_by_slow_tracks(std::size_t station, std::size_t axis) const {
    std::vector<double> errors;
    for (const Residual& residual : survey_.kept[station]) errors.push_back(residual.error[axis]);
    const double least_error = median_of(errors);
    std::map<int, std::array<double, 3>> by_sensor;
    for (const auto& [part, value, error] : survey_.kept[station]) {
      if (error[axis] <= least_error) continue;
      auto& [count, sum, squares] = by_sensor[part];
      const double offset = value[axis] - stations_[station].residuals[axis].mean();
      std::tie(count, sum, squares) = std::tuple(count + 1, sum + offset, squares + offset * offset);
    }
    double products = 0, hits = 0;
    for (const auto& [part, sums] : by_sensor) {
      if (sums[0] < 2) continue;
      products += (square(sums[1]) - sums[2]) / (sums[0] - 1);
      hits += sums[0];
    }
    return products > 0 ? std::sqrt(products / hits) : 0;
  }

  /// From how much more the sensors' means scatter than their errors explain.
  void find_scatter(std::size_t axis, const char* sentence, std::string (*text_of)(double)) {
    std::vector<std::size_t> scattered;
    std::vector<double> sizes;
    for (std::size_t s = 0; s < stations_.size(); ++s) {
      const ResidualSums& all = stations_[s].residuals[axis];
      double between = 0, within = 0, sensors = 0;
      for (const int leaf : parts_.leaves_of(s)) {
        const ResidualSums& own = survey_.parts[leaf].residuals[axis];
        if (own.count == 0) continue;
        between += own.weight * square(own.mean() - all.mean());
        within += own.pull_squares - own.weighted * own.mean();
        ++sensors;
      }
      if (sensors < 2 || all.count < 2 * sensors) continue;
      const double noise = within / (all.count - sensors);
      const double excess = between - noise * (sensors - 1);
      dispersion_[axis] = std::max(dispersion_[axis], between / (sensors - 1));
      const double size = std::max(std::sqrt(std::max(excess, 0.0) / all.weight), size_by_slow_tracks(s, axis));
      if (excess < kLeastSignificance * noise * std::sqrt(2 * sensors) || excess < square(harmless(axis)) * all.weight)
        continue;
      scattered.push_back(s);
      sizes.push_back(size);
    }
    if (!scattered.empty())
      findings_.push_back(fmt::format(fmt::runtime(sentence), stations_text(scattered), text_of(median_of(sizes))));
  }

  const ResidualSurvey& survey_;
  const Parts& parts_;
  std::vector<PartSums> stations_;
  std::vector<std::string> findings_;
  std::vector<std::size_t> lacking_;  ///< The stations on which tracks find few hits.
  /// By which factor the scatter of the sensors raises the variance of a station's mean.
  std::array<double, kAxes> dispersion_{1, 1, 1};
};

}  // namespace

std::string length_text(double cm) {
  return cm < 0.0995 ? fmt::format("{:g} µm", in_two_digits(1e4 * cm)) : fmt::format("{:g} mm", in_two_digits(10 * cm));
}

Verdict verdict_of(const ResidualSurvey& survey) {
  constexpr std::size_t kMostFindings = 4;
  constexpr double kMostChi2 = 2;
  if (survey.tracks < kLeastTracksToJudge) {
    constexpr std::uint64_t kManyHits = 20'000;
    std::uint64_t hits = 0;
    for (const PartSums& part : survey.parts) hits += part.hits;
    return {
        fmt::format(
            "{} fast, long tracks are too few to judge it{}", survey.tracks,
            hits < kManyHits
                ? ""
                : fmt::format("; if the {} hits are not noise, sensors or clocks are far off: run fles align", hits)),
        false, survey.tracks};
  }
  Judge judge(survey);
  std::vector<std::string> findings = judge.findings();
  findings.resize(std::min(findings.size(), kMostFindings));
  const double chi2 = median_of(survey.chi2s);
  const std::string of_chi2 = fmt::format("the tracks have a chi2 of {:.1f} for a degree of freedom", chi2);
  // Sensors that the hits do not name can be seen only by that.
  if (chi2 > kMostChi2 && !findings.empty() && survey.geometry.setup.sensors.empty()) findings.push_back(of_chi2);
  if (!findings.empty())
    return {fmt::format("{}: run fles align", fmt::join(findings, "; ")), true, survey.tracks, judge.lost_stations()};
  if (chi2 > kMostChi2)
    return {of_chi2 + ": check the hits' errors, the material and the field, and run fles align", true, survey.tracks};
  return {"the sensors and their clocks are in place", false, survey.tracks};
}

}  // namespace fles::calib
