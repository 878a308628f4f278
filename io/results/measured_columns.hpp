#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "io/results/legend.hpp"
#include "reco/data/slice_output.hpp"

// Columns of real numbers that all formats of a result share.
namespace fles::io {

inline constexpr std::string_view kNoUnit = "1";

/// "cm" and "1/GeV" give "cm/GeV".
[[nodiscard]] std::string product_of(std::string_view a, std::string_view b);

template <class Row>
struct MeasuredColumn {
  std::string name, unit;
  std::function<float(const Row&)> value;
};

template <class Row>
using MeasuredColumns = std::vector<MeasuredColumn<Row>>;

/// Text is slow to write, so it has only the tracks' standard deviations and the covariances of their momenta.
[[nodiscard]] const MeasuredColumns<TrackAtVertex>& vertex_columns(bool full_covariance);
[[nodiscard]] const MeasuredColumns<Event>& q_vector_columns();
/// Its momentum at the primary vertex, its covariances and its variables.
[[nodiscard]] const MeasuredColumns<Decay>& candidate_columns();
[[nodiscard]] const MeasuredColumns<DecayDaughter>& daughter_columns();

/// The columns of an analysis in one table.
struct UserTable {
  std::vector<std::string> AnalysisSettings::*declared;
  Column<double> UserColumns::*cells;

  /// With "user_" before them, which no other column has.
  [[nodiscard]] std::vector<std::string> names(const Legend& legend) const;
  [[nodiscard]] std::span<const double> row(const Legend& legend, const SliceOutput& slice, std::size_t number) const;
};

inline constexpr UserTable kUserEvents{&AnalysisSettings::event_columns, &UserColumns::of_events};
inline constexpr UserTable kUserTracks{&AnalysisSettings::track_columns, &UserColumns::of_tracks};
inline constexpr UserTable kUserCandidates{&AnalysisSettings::candidate_columns, &UserColumns::of_decays};

/// The ledger's counters of a slice: "events", and "seen_" and "accepted_" with each line's name.
[[nodiscard]] std::vector<std::string> counter_names(const Legend& legend);
/// Zeros for no counts.
[[nodiscard]] std::vector<std::uint64_t> counters_of(const Legend& legend, const SelectionCounts* counts);

struct HistogramBin {
  std::string name;  ///< Of its histogram.
  double low, high;
  std::uint64_t count;
};

/// Of all histograms of the analysis, with the two of each that lie outside its range.
[[nodiscard]] std::vector<HistogramBin> bins_of(const Legend& legend, const std::vector<Histogram>& histograms);

}  // namespace fles::io
