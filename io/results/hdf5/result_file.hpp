#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "io/results/hdf5/result_tables.hpp"
#include "io/results/ledger.hpp"
#include "io/results/provenance.hpp"

namespace fles::io::hdf5 {

inline constexpr std::string_view kResultFormat = "fles result";
/// Adding a column or a table does not change it.
inline constexpr std::int32_t kResultVersion = 1;

/// `number` counts the rows from 0.
void add_ledger_row(ColumnSink& file, const LedgerRow& row, std::int64_t number, const Legend& legend);

/// A result's tables in one HDF5 file, with its ledger and provenance.
class ResultFile {
 public:
  /// The legend must outlive it.
  ResultFile(const std::filesystem::path& path, const WindowGrid& windows, const Legend& legend);

  void append(const SliceOutput& slice, const EventNotes& notes) { tables_.append(slice, notes); }
  void append(const LedgerRow& row);
  void add_histograms(const std::vector<Histogram>& histograms) { tables_.add_histograms(histograms); }
  void describe(const Provenance& provenance, const std::string& summary);

  void sync() { file_.sync(); }
  void publish() { file_.publish(); }

 private:
  const Legend& legend_;
  ColumnWriter file_;
  ResultTables tables_;
  std::int64_t ledger_rows_ = 0;
  std::vector<std::uint64_t> failed_slices_;
  std::vector<std::string> failure_details_;
};

}  // namespace fles::io::hdf5
