#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "proto/status.pb.h"
#include "reco/data/quality.hpp"

namespace fles::farm {

/// As in Prometheus, bin `i` has the values up to and including bound `i`, and one more bin has all the larger ones.
using Bounds = std::span<const double>;

inline constexpr std::array kSecondsBounds{0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1,  0.2,
                                           0.5,    1.0,   2.0,   5.0,   10.0, 20.0, 50.0, 100.0};

/// They cut a channel's mass window into equal bins, which are numbered from 1.
[[nodiscard]] std::vector<double> mass_bounds(const proto::Status::Channel& channel);

/// A value that is not finite counts in the last bin, and in no sum.
void observe(proto::Histogram& histogram, Bounds bounds, double value);
void add(proto::Histogram& total, const proto::Histogram& part);

[[nodiscard]] std::uint64_t count_in(const proto::Histogram& histogram, std::size_t bin);
[[nodiscard]] std::uint64_t entries(const proto::Histogram& histogram);
/// Both are NaN without entries.
[[nodiscard]] double mean(const proto::Histogram& histogram);
[[nodiscard]] double deviation(const proto::Histogram& histogram);

/// Empty if the channel has no candidate yet.
[[nodiscard]] const proto::Histogram& masses_of(const proto::Quality& quality, int channel);

/// Of a list of counts that leaves out the zeros at its end.
using CountList = google::protobuf::RepeatedField<std::uint64_t>;
[[nodiscard]] std::uint64_t count_at(const CountList& counts, std::size_t index);
void add(CountList& total, const CountList& part);

}  // namespace fles::farm
