#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "qa/statistics.hpp"

// What a check of a result gives, apart from how it is shown. docs/reference/qa.md defines each figure.
namespace fles::qa {

/// It fixes the unit in which a figure is shown, and its rounding in JSON.
enum class Quantity {
  kCount,
  kShare,
  kPull,
  kResolution,
  kBias,
  kLength,
  kTime,
  kMassWidth,
  kMassBias,
  kMass,
  kMassSquared,
  kFactor,
  kMean
};

struct Figure {
  std::string key;
  std::string label;
  Quantity quantity;
  Estimate estimate;                  ///< In cm, ns and GeV.
  std::optional<std::size_t> part{};  ///< For a share: how many of the `whole` count.
  std::size_t whole = 0;
  std::string denominator{};      ///< What the `whole` counts. A plain count has none.
  double lower_limit = kUnknown;  ///< With 95% confidence, where the value is beyond measure.
};

[[nodiscard]] inline Figure count_of(std::string key, std::string label, std::size_t count) {
  return {std::move(key), std::move(label), Quantity::kCount, {.value = static_cast<double>(count)}};
}

[[nodiscard]] inline Figure share_of(std::string key, std::string label, std::size_t part, std::size_t whole,
                                     std::string denominator) {
  return {std::move(key), std::move(label),      Quantity::kShare, binomial(part, whole), part,
          whole,          std::move(denominator)};
}

[[nodiscard]] inline Figure share_of(std::string key, std::string label, const GroupedShare& share,
                                     std::string denominator) {
  Figure figure = share_of(std::move(key), std::move(label), share.part(), share.whole(), std::move(denominator));
  figure.estimate = share.estimate();
  return figure;
}

/// By what factor `whole` things are reduced if `survivors` pass. If none does, it has a lower limit instead.
[[nodiscard]] inline Figure factor_of(std::string key, std::string label, std::size_t survivors, std::size_t whole,
                                      const std::string& counted) {
  Figure figure{std::move(key), std::move(label), Quantity::kFactor, {}, survivors, whole, counted + " pass"};
  const Estimate share = binomial(survivors, whole);
  if (survivors > 0) {
    figure.estimate = {1 / share.value, 1 / share.high, 1 / share.low};
  } else {
    figure.lower_limit = 1 / upper_limit(whole);
  }
  return figure;
}

struct Section {
  enum class Kind { kGeneral, kDecay, kLine, kSpecies, kLosses };

  std::string title;
  std::vector<Figure> figures{};
  Kind kind = Kind::kGeneral;
  std::string name{};            ///< Of the decay, line or species.
  std::string reference_name{};  ///< Of a decay that the reference sets' scorer knows too.
  bool before_prescale = true;   ///< Of a line.
};

struct Series {
  enum class Style { kPoints, kStacked, kCurve, kDensity };

  std::string name;
  Style style;
  std::vector<Estimate> bins{};  ///< Of a density: one column after the other.
};

struct Plot {
  std::string title;
  std::string x_label;
  std::string y_label;
  std::vector<double> edges;
  std::vector<Series> series{};
  bool log_x = false;
  bool is_percentage = false;  ///< The y axis ends at 100.
  std::string note{};
  std::size_t outside = 0;        ///< Entries beyond the edges.
  std::vector<double> y_edges{};  ///< Of a density.
};

/// A point, or an ellipse around it; cm.
struct Mark {
  double x, y;
  double a = 0, b = 0, phi = 0;
};

/// A part of the RICH's camera.
struct Picture {
  std::string title;
  std::array<double, 2> x, y;  ///< From, to.
  /// By the names of the layers in page/rings.js.
  std::map<std::string, std::vector<Mark>> marks{};
};

struct Gallery {
  std::string title;
  std::string caption;
  std::vector<Plot> plots{};
  std::vector<Picture> pictures{};
};

struct Report {
  std::string set;  ///< Empty without truth.
  std::string result;
  std::string title = "Physics quality";
  std::string verdict{};  ///< It opens the report.
  std::vector<Section> sections{};
  std::vector<std::string> notes{};
  std::vector<Gallery> galleries{};
};

}  // namespace fles::qa
