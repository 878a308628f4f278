#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "io/results/event_notes.hpp"
#include "io/results/hdf5/column_file.hpp"
#include "io/results/ledger.hpp"
#include "io/results/legend.hpp"
#include "io/results/provenance.hpp"
#include "reco/data/slice_output.hpp"

namespace fles::io::hdf5 {

inline constexpr std::string_view kResultFormat = "fles result";
/// Adding a column or a table does not change it.
inline constexpr std::int32_t kResultVersion = 1;

/// A result's tables in one HDF5 file; docs/reference/results.md lists them. They refer to each other by row.
class ResultTables {
 public:
  ResultTables(const std::filesystem::path& path, const WindowGrid& windows);

  void append(const SliceOutput& slice, const EventNotes& notes);
  void append(const LedgerRow& row);
  void describe(const Legend& legend, const Provenance& provenance, const std::string& summary);

  void sync() { file_.sync(); }
  void publish() { file_.publish(); }

  /// How many rows the earlier slices have in each table that others refer to.
  struct Rows {
    std::int64_t tracks, track_hits, events, candidate_tracks, identity_hits, rings, ring_hits;
  };

 private:
  ColumnWriter file_;
  WindowGrid windows_;
  Rows before_{};
  std::int64_t ledger_rows_ = 0;
  std::vector<std::uint64_t> failed_slices_;
  std::vector<std::string> failure_details_;
};

}  // namespace fles::io::hdf5
