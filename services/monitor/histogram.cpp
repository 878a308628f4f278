#include "services/monitor/histogram.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace fles::farm {

std::vector<double> mass_bounds(const proto::Status::Channel& channel) {
  return fles::mass_bounds({channel.least_mass(), channel.most_mass()});
}

void observe(proto::Histogram& histogram, Bounds bounds, double value) {
  int bin = static_cast<int>(bounds.size());
  if (std::isfinite(value)) {
    bin = static_cast<int>(std::ranges::lower_bound(bounds, value) - bounds.begin());
    histogram.set_sum(histogram.sum() + value);
    histogram.set_sum_of_squares(histogram.sum_of_squares() + value * value);
  }
  CountList& counts = *histogram.mutable_counts();
  if (bin >= counts.size()) counts.Resize(bin + 1, 0);
  ++counts[bin];
}

void add(proto::Histogram& total, const proto::Histogram& part) {
  add(*total.mutable_counts(), part.counts());
  total.set_sum(total.sum() + part.sum());
  total.set_sum_of_squares(total.sum_of_squares() + part.sum_of_squares());
}

std::uint64_t count_in(const proto::Histogram& histogram, std::size_t bin) { return count_at(histogram.counts(), bin); }

std::uint64_t entries(const proto::Histogram& histogram) {
  return std::accumulate(histogram.counts().begin(), histogram.counts().end(), std::uint64_t{0});
}

double mean(const proto::Histogram& histogram) { return histogram.sum() / static_cast<double>(entries(histogram)); }

double deviation(const proto::Histogram& histogram) {
  const double centre = mean(histogram);
  const double variance = histogram.sum_of_squares() / static_cast<double>(entries(histogram)) - centre * centre;
  // Rounding may take it below zero.
  return variance < 0 ? 0 : std::sqrt(variance);
}

const proto::Histogram& masses_of(const proto::Quality& quality, int channel) {
  return channel < quality.masses_size() ? quality.masses(channel) : proto::Histogram::default_instance();
}

std::uint64_t count_at(const CountList& counts, std::size_t index) {
  return std::cmp_less(index, counts.size()) ? counts[static_cast<int>(index)] : 0;
}

void add(CountList& total, const CountList& part) {
  if (part.size() > total.size()) total.Resize(part.size(), 0);
  for (int index = 0; index < part.size(); ++index) total[index] += part[index];
}

}  // namespace fles::farm
