#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "qa/list.hpp"
#include "qa/report.hpp"

// Samples into bins.
namespace fles::qa {

[[nodiscard]] std::vector<double> even_edges(double from, double to, std::size_t bins);
[[nodiscard]] std::vector<double> logarithmic_edges(double from, double to, std::size_t bins);
/// Logarithmic, in GeV.
[[nodiscard]] std::vector<double> momentum_edges();

/// A value, and the quantity against which it is plotted.
struct Entry {
  double x;
  double value;
};

[[nodiscard]] inline Entry trial(double x, bool success) { return {x, success ? 1.0 : 0.0}; }

/// How many of the entries have a value that is not zero.
[[nodiscard]] std::size_t successes_of(std::span<const Entry> entries);
/// Their share of all.
[[nodiscard]] Figure share_of(std::string key, std::string label, std::span<const Entry> entries,
                              std::string denominator);

/// An empty plot against momentum.
[[nodiscard]] Plot momentum_plot(std::string title, std::string y_label);

/// These add a series to a plot, and count the entries beyond its edges.
void add_histogram(Plot& plot, std::string name, std::span<const double> values);
/// The percentage of entries whose value is not zero.
void add_efficiency(Plot& plot, std::string name, std::span<const Entry> entries);
/// The number of entries in each cell of `edges` and `y_edges`.
void add_density(Plot& plot, std::string name, std::span<const Entry> entries);
/// The curve that a histogram of so many Gaussian values would follow.
void add_gaussian(Plot& plot, std::string name, double count, double mean, double sigma);
/// A measure of the values in each bin, such as Sample::width.
void add_profile(Plot& plot, std::string name, std::span<const Entry> entries, Estimate (Sample::*measure)() const);

/// The distribution of errors, times `scale`, over five of its widths to each side.
[[nodiscard]] Plot residual_plot(const std::string& name, const std::string& unit, double scale, List<double> residuals,
                                 const std::string& counted);
/// With the unit Gaussian that right errors would give.
[[nodiscard]] Plot pull_plot(const std::string& name, std::span<const double> pulls, const std::string& counted);

}  // namespace fles::qa
