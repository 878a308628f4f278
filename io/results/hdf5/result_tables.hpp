#pragma once

#include <cstdint>
#include <vector>

#include "io/results/event_notes.hpp"
#include "io/results/hdf5/column_file.hpp"
#include "io/results/legend.hpp"
#include "reco/data/slice_output.hpp"

namespace fles::io::hdf5 {

/// What was reconstructed, as flat columns; docs/reference/results.md lists them. They refer to each other by id and by
/// row.
class ResultTables {
 public:
  /// The sink and the legend must outlive it.
  ResultTables(ColumnSink& file, const WindowGrid& windows, const Legend& legend);

  void append(const SliceOutput& slice, const EventNotes& notes);
  /// Those of the analysis, if there is one.
  void add_histograms(const std::vector<Histogram>& histograms);
  /// Of channels and lines.
  void add_names();

  /// How many rows the earlier slices have in each table that others refer to.
  struct Rows {
    std::int64_t tracks, track_hits, events, candidate_tracks, identity_hits, rings, ring_hits;
  };

 private:
  ColumnSink& file_;
  WindowGrid windows_;
  const Legend& legend_;
  Rows before_{};
};

}  // namespace fles::io::hdf5
