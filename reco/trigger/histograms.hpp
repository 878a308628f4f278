#pragma once

#include <cmath>
#include <vector>

#include "reco/data/quality.hpp"
#include "reco/trigger/selection_chain.hpp"

// The monitoring histograms. Their sums are whole numbers, so they do not depend on the order of the entries.

namespace fles {

/// The sums of some values in fixed point.
struct FixedSums {
  static constexpr double kLargestValue = 0x1p14;
  static constexpr double kUnitsInOne = 0x1p30;

  std::uint64_t values = 0;  ///< It wraps round for negative ones.
  std::uint64_t whole_squares = 0, rest_of_squares = 0;

  /// A value that is not finite counts in no sum.
  FLES_INLINE void add(double value) {
    if (!std::isfinite(value)) return;
    value = clamped(value, -kLargestValue, +kLargestValue);
    const auto whole = static_cast<std::int64_t>(value * value);
    values += static_cast<std::uint64_t>(static_cast<std::int64_t>(value * kUnitsInOne));
    whole_squares += whole;
    rest_of_squares += static_cast<std::int64_t>((value * value - static_cast<double>(whole)) * kUnitsInOne);
  }
};

/// Where a histogram lies among the cells: its three sums, and then its bins.
struct HistogramRow {
  static constexpr int kSums = 3;

  Table<double> bounds;
  int first_cell;

  /// A value that is not finite counts in the last bin.
  FLES_INLINE void count(std::uint64_t* cells, double value) const {
    const int bin = first_row_not(0, bounds.size(), [&](int i) { return bounds[i] < value || !std::isfinite(value); });
    atomic_count(cells + first_cell + kSums + bin);
  }

  FLES_INLINE void add(std::uint64_t* cells, const FixedSums& sums) const {
    atomic_count(cells + first_cell, sums.values);
    atomic_count(cells + first_cell + 1, sums.whole_squares);
    atomic_count(cells + first_cell + 2, sums.rest_of_squares);
  }

  FLES_INLINE void observe(std::uint64_t* cells, double value) const {
    FixedSums sums;
    sums.add(value);
    add(cells, sums);
    count(cells, value);
  }
};

enum HistogramNumber : int { kTrackChi2, kTracksPerEvent, kVertexX, kVertexY, kVertexZ, kFirstMass };

/// For each event, each decay, and each share of the tracks.
struct FillHistograms {
  static constexpr int kTracksPerShare = 16;

  Table<HistogramRow> histograms;
  Vec3<double> target;
  Table<Track> tracks;
  Table<Event> events;
  Table<Decay> decays;
  std::uint64_t* cells;

  FLES_INLINE void operator()(int item) const {
    if (item < events.size()) {
      const Event& event = events[item];
      histograms[kTracksPerEvent].observe(cells, event.tracks);
      histograms[kVertexX].observe(cells, event.x - target.x);
      histograms[kVertexY].observe(cells, event.y - target.y);
      histograms[kVertexZ].observe(cells, event.z - target.z);
    }
    if (item < decays.size()) histograms[kFirstMass + decays[item].channel].observe(cells, decays[item].mass);
    if (item > tracks.size() / kTracksPerShare) return;
    FixedSums sums;
    for (int row = item * kTracksPerShare; row < smaller((item + 1) * kTracksPerShare, tracks.size()); ++row) {
      if (tracks[row].ndf <= 0) continue;
      const double value = double{tracks[row].chi2} / tracks[row].ndf;
      sums.add(value);
      histograms[kTrackChi2].count(cells, value);
    }
    histograms[kTrackChi2].add(cells, sums);
  }
};

/// Which histograms a setup and a menu have.
class HistogramLayout {
 public:
  HistogramLayout(const Setup& setup, const Menu& menu);

  /// Sets the histograms of `quality` from the sum of any number of HistogramFiller's cells.
  void read(std::span<const std::uint64_t> cells, Quality& quality) const;

 private:
  friend class HistogramFiller;

  std::vector<std::vector<double>> bounds_;
  Vec3<double> target_;
};

class HistogramFiller {
 public:
  HistogramFiller(Executor& executor, const HistogramLayout& layout);

  /// The cells are there after Executor::wait(), and last until the next call.
  [[nodiscard]] std::span<const std::uint64_t> run(Table<Track> tracks, const ResidentEvents& events);

 private:
  Executor& executor_;
  Vec3<double> target_;
  int cell_count_ = 0;
  Buffer<std::byte> table_block_;
  Table<HistogramRow> histograms_{};
  Mirror<std::uint64_t> cells_;
  Tally<int> stop_;
};

}  // namespace fles
