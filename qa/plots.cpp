#include "qa/plots.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace fles::qa {
namespace {

constexpr double kReach = 5;  ///< Widths to each side.

List<List<double>> binned(Plot& plot, std::span<const Entry> entries) {
  const std::vector<double>& edges = plot.edges;
  List<List<double>> bins(edges.size() - 1);
  for (const auto& [x, value] : entries) {
    if (x >= edges.front() && x <= edges.back()) {
      bins[std::upper_bound(edges.begin(), edges.end() - 1, x) - edges.begin() - 1].push_back(value);
    } else {
      ++plot.outside;
    }
  }
  return bins;
}

std::size_t bins_for(std::size_t entries) {
  constexpr std::size_t kMany = 2000;
  return entries < kMany ? 25 : 50;
}

}  // namespace

std::vector<double> even_edges(double from, double to, std::size_t bins) {
  std::vector<double> edges;
  for (std::size_t edge = 0; edge <= bins; ++edge) {
    edges.push_back(std::lerp(from, to, static_cast<double>(edge) / static_cast<double>(bins)));
  }
  return edges;
}

std::vector<double> logarithmic_edges(double from, double to, std::size_t bins) {
  std::vector<double> edges = even_edges(0, 1, bins);
  for (double& edge : edges) edge = from * std::pow(to / from, edge);
  return edges;
}

std::vector<double> momentum_edges() { return logarithmic_edges(0.1, 30, 20); }

std::size_t successes_of(std::span<const Entry> entries) {
  return entries.size() - std::ranges::count(entries, 0.0, &Entry::value);
}

Figure share_of(std::string key, std::string label, std::span<const Entry> entries, std::string denominator) {
  return share_of(std::move(key), std::move(label), successes_of(entries), entries.size(), std::move(denominator));
}

Plot momentum_plot(std::string title, std::string y_label) {
  Plot plot{std::move(title), "p (GeV)", std::move(y_label), momentum_edges()};
  plot.log_x = true;
  return plot;
}

void add_histogram(Plot& plot, std::string name, std::span<const double> values) {
  List<Entry> entries;
  for (const double value : values) entries.push_back({value, 1});
  Series series{std::move(name), Series::Style::kStacked};
  for (const auto& bin : binned(plot, entries)) series.bins.push_back({.value = static_cast<double>(bin.size())});
  plot.series.push_back(std::move(series));
}

void add_efficiency(Plot& plot, std::string name, std::span<const Entry> entries) {
  Series series{std::move(name), Series::Style::kPoints};
  for (const auto& bin : binned(plot, entries)) {
    const auto [value, low, high] = binomial(bin.size() - std::ranges::count(bin, 0.0), bin.size());
    series.bins.push_back({100 * value, 100 * low, 100 * high});
  }
  plot.series.push_back(std::move(series));
  plot.is_percentage = true;
}

void add_density(Plot& plot, std::string name, std::span<const Entry> entries) {
  Series series{std::move(name), Series::Style::kDensity};
  for (const auto& values : binned(plot, entries)) {
    Plot column{"", "", "", plot.y_edges};
    add_histogram(column, "", values);
    series.bins.insert(series.bins.end(), column.series[0].bins.begin(), column.series[0].bins.end());
    plot.outside += column.outside;
  }
  plot.series.push_back(std::move(series));
}

void add_gaussian(Plot& plot, std::string name, double count, double mean, double sigma) {
  Series series{std::move(name), Series::Style::kCurve};
  const auto below = [&](std::size_t edge) {
    return std::erf((plot.edges[edge] - mean) / sigma / std::numbers::sqrt2) / 2;
  };
  for (std::size_t bin = 0; bin + 1 < plot.edges.size(); ++bin) {
    series.bins.push_back({.value = count * (below(bin + 1) - below(bin))});
  }
  plot.series.push_back(std::move(series));
}

void add_profile(Plot& plot, std::string name, std::span<const Entry> entries, Estimate (Sample::*measure)() const) {
  constexpr std::size_t kFewest = 10;
  Series series{std::move(name), Series::Style::kPoints};
  for (const auto& bin : binned(plot, entries)) {
    series.bins.push_back(bin.size() < kFewest ? Estimate{} : (Sample(bin).*measure)());
  }
  plot.series.push_back(std::move(series));
  plot.note = fmt::format("bins with at least {} entries", kFewest);
}

Plot residual_plot(const std::string& name, const std::string& unit, double scale, List<double> residuals,
                   const std::string& counted) {
  for (double& residual : residuals) residual *= scale;
  const Sample sample(residuals);
  const double reach = sample.reach().value;
  const double end = kReach * (reach > 0 && std::isfinite(reach) ? reach : 1);
  Plot plot{"Residual of " + name, fmt::format("{}, fitted − true ({})", name, unit), counted,
            even_edges(-end, end, bins_for(residuals.size()))};
  add_histogram(plot, counted, residuals);
  if (const double width = sample.width().value; !std::isnan(width))
    plot.note = fmt::format("width {:.3g} {}", width, unit);
  return plot;
}

Plot pull_plot(const std::string& name, std::span<const double> pulls, const std::string& counted) {
  Plot plot{"Pull of " + name, name + ", (fitted − true) / σ", counted,
            even_edges(-kReach, kReach, bins_for(pulls.size()))};
  add_histogram(plot, counted, pulls);
  add_gaussian(plot, "unit Gaussian", static_cast<double>(pulls.size()), 0, 1);
  const Sample sample({pulls.begin(), pulls.end()});
  if (const double width = sample.width().value; !std::isnan(width)) {
    plot.note = fmt::format("width {:.2f}, median {:+.3f}", width, sample.median().value);
  }
  return plot;
}

}  // namespace fles::qa
