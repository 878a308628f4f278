#include "services/monitor/occupancy.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

namespace fles::farm {
namespace {

using ModuleState = ModuleOccupancy::State;

/// Beam and thresholds vary between runs, so less than this factor is no fault, however significant.
constexpr double kToleratedFactor = 2;
/// A day brings millions of judgements.
constexpr double kSigmas = 5;
/// A low module with less than this part of what is expected is dead.
constexpr double kDeadRatio = 0.02;

/// Marks are set when both have passed since the last.
constexpr std::uint64_t kSamplesPerModuleBetweenMarks = 100;
constexpr double kLeastSecondsBetweenMarks = 5;
/// The stretches by which modules are judged, in marks.
constexpr std::array<std::size_t, 4> kMarksBack{2, 5, 17, 65};
constexpr double kSamplesToJudgeModule = 100;

struct Point {
  double reference;
  double digis;
};

template <class Value>
double median_of(std::span<const Point> points, const Value& value) {
  std::vector<double> values;
  for (const Point& point : points) values.push_back(std::invoke(value, point));
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// By the ratio of Poisson likelihoods, which holds for small counts too.
bool is_significant(double digis, double expected) {
  const double deviance = 2 * (expected - digis + (digis > 0 ? digis * std::log(digis / expected) : 0));
  return deviance > kSigmas * kSigmas;
}

bool is_below(double digis, double expected) {
  return digis < expected / kToleratedFactor && is_significant(digis, expected / kToleratedFactor);
}

bool is_above(double digis, double expected) {
  return digis > expected * kToleratedFactor && is_significant(digis, expected * kToleratedFactor);
}

/// The points with digis in both runs, in order of the reference.
std::vector<Point> live_points(std::vector<Point> points) {
  std::erase_if(points, [](const Point& point) { return point.digis == 0 || point.reference == 0; });
  std::ranges::sort(points, {}, &Point::reference);
  return points;
}

/// Digis for each one of the reference. Plain shares would let one hot module make all others look low.
double scale_of(std::span<const Point> points, std::span<const Point> live) {
  if (live.empty()) return 0;
  const double first_guess =
      median_of(live.subspan(live.size() / 2), [](const Point& point) { return point.digis / point.reference; });
  Point sum{0, 0};
  for (const auto [reference, digis] : points) {
    const double expected = first_guess * std::max(reference, 1.0);
    if (!is_below(digis, expected) && !is_above(digis, expected)) sum = {sum.reference + reference, sum.digis + digis};
  }
  return sum.digis / sum.reference;
}

struct StraightLine {
  double slope;
  double offset;

  [[nodiscard]] double at(double reference) const { return std::max(slope * reference + offset, 0.0); }
};

/// Noise adds the same to every module whatever the beam does, so at another beam rate the points still lie on a line,
/// which misses the origin. This is Tukey's: through the medians of the outer thirds.
std::optional<StraightLine> line_with_noise(std::span<const Point> live) {
  constexpr std::size_t kLeastInAThird = 3;
  const std::size_t third = live.size() / 3;
  if (third < kLeastInAThird) return std::nullopt;
  const auto centre = [](std::span<const Point> part) {
    return Point{median_of(part, &Point::reference), median_of(part, &Point::digis)};
  };
  const Point low = centre(live.first(third));
  const Point high = centre(live.last(third));
  if (high.reference == low.reference) return std::nullopt;
  const double slope = std::max((high.digis - low.digis) / (high.reference - low.reference), 0.0);
  return StraightLine{slope, low.digis - slope * low.reference};
}

/// Both lines, and any value of the reference within its error, must fail to explain a fault.
ModuleState state_of_module(Point point, StraightLine scaled, StraightLine with_noise) {
  // The root of a count has an error of one half.
  const auto reference_at = [&](double sigmas) {
    const double root = std::max(std::sqrt(point.reference) + sigmas / 2, 0.0);
    return root * root;
  };
  const double lower = reference_at(-kSigmas);
  const double upper = reference_at(kSigmas);
  const double least = std::min(scaled.at(lower), with_noise.at(lower));
  const double most = std::max(scaled.at(upper), with_noise.at(upper));
  if (is_below(point.digis, least)) return point.digis < kDeadRatio * least ? ModuleState::kDead : ModuleState::kLow;
  if (most > 0 && is_above(point.digis, most)) return ModuleState::kHot;
  return is_below(0, least) ? ModuleState::kGood : ModuleState::kUnknown;
}

std::uint64_t sum_of(std::span<const std::uint64_t> counts) {
  return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}

}  // namespace

double ModuleOccupancy::ratio() const {
  return expected > 0 ? digis / expected : std::numeric_limits<double>::quiet_NaN();
}

std::string_view name_of(ModuleOccupancy::State state) { return kModuleStateNames.at(static_cast<std::size_t>(state)); }

std::vector<ModuleOccupancy> compare_occupancy(std::span<const std::uint64_t> digis,
                                               std::span<const std::uint64_t> reference, std::span<const bool> masked) {
  const auto point_of = [&](std::size_t module) {
    return Point{reference.empty() ? 0 : static_cast<double>(reference[module]), static_cast<double>(digis[module])};
  };
  std::vector<Point> points;
  for (std::size_t module = 0; module < digis.size(); ++module) {
    if (!masked[module]) points.push_back(point_of(module));
  }
  const std::vector<Point> live = live_points(points);
  const StraightLine scaled{scale_of(points, live), 0};
  const StraightLine with_noise = line_with_noise(live).value_or(scaled);

  const double all = std::max(static_cast<double>(sum_of(digis)), 1.0);
  std::vector<ModuleOccupancy> modules;
  for (std::size_t module = 0; module < digis.size(); ++module) {
    const Point point = point_of(module);
    modules.push_back({masked[module] ? ModuleState::kMasked : state_of_module(point, scaled, with_noise),
                       point.digis / all, point.digis, scaled.at(point.reference)});
  }
  return modules;
}

void RecentOccupancy::add(const proto::Status& status) {
  const proto::Status::Modules& list = status.modules();
  const auto& digis = status.quality().occupancy().digis();
  Counts totals(digis.begin(), digis.end());
  if (digis.size() != list.masked_size() || digis.size() != list.addresses_size() ||
      digis.size() != list.stations_size())
    totals.clear();
  const bool is_same_run = status.run() == run_ && list.layout() == layout_;
  if (is_same_run && totals == totals_) return;
  // Totals fall when a scheduler has restarted, and has not yet heard from every store.
  if (!is_same_run || !std::ranges::equal(totals, totals_, std::greater_equal())) {
    marks_ = {Counts(totals.size())};
    marked_seconds_ = 0;
  }
  run_ = status.run();
  layout_ = list.layout();
  totals_ = std::move(totals);
  if (sum_of(totals_) - sum_of(marks_.front()) >= kSamplesPerModuleBetweenMarks * totals_.size() &&
      status.run_seconds() >= marked_seconds_ + kLeastSecondsBetweenMarks) {
    marks_.push_front(totals_);
    marks_.resize(std::min(marks_.size(), kMarksBack.back()));
    marked_seconds_ = status.run_seconds();
  }
  judge({list.masked().data(), totals_.size()});
}

void RecentOccupancy::judge(std::span<const bool> masked) {
  std::span<const std::uint64_t> reference;
  if (reference_ && reference_->layout() == layout_ && std::cmp_equal(reference_->digis_size(), totals_.size()))
    reference = {reference_->digis().data(), totals_.size()};
  modules_.assign(totals_.size(), {});
  for (const std::size_t back : kMarksBack) {
    Counts recent(totals_.size());
    std::ranges::transform(totals_, marks_[std::min(back, marks_.size()) - 1], recent.begin(), std::minus());
    const std::vector<ModuleOccupancy> judged = compare_occupancy(recent, reference, masked);
    for (std::size_t module = 0; module < judged.size(); ++module) {
      ModuleOccupancy& own = modules_[module];
      const bool suffices = reference.empty()
                                ? own.digis >= kSamplesToJudgeModule
                                : own.expected >= kSamplesToJudgeModule && own.state != ModuleState::kUnknown;
      if (!own.is_faulty() && !suffices) own = judged[module];
    }
    if (back >= marks_.size()) break;
  }
}

std::optional<bool> RecentOccupancy::reference_fits() const {
  if (!reference_) return std::nullopt;
  // No status has named any modules yet.
  return layout_ == 0 || reference_->layout() == layout_;
}

}  // namespace fles::farm
