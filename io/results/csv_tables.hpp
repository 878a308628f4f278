#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "io/results/ledger.hpp"
#include "io/results/legend.hpp"
#include "io/results/result_rows.hpp"
#include "io/text/table_writer.hpp"
#include "reco/data/slice_output.hpp"

namespace fles::io {

/// A result's tables as CSV files.
class CsvTables {
 public:
  /// The legend must outlive it.
  CsvTables(const std::filesystem::path& folder, const WindowGrid& windows, const Legend& legend);

  void set_threads(int threads) { tracks_.set_threads(threads); }
  /// Call it before the first slice.
  void write_originals() {
    event_columns_ += kOriginalColumns;
    events_.set_header(event_columns_);
  }
  void append(const SliceOutput& slice, const EventNotes& notes);
  void append(const LedgerRow& row);
  /// Those of the analysis, if there is one.
  void add_histograms(const std::vector<Histogram>& histograms);

  void sync();
  void publish();
  [[nodiscard]] std::vector<std::string> names() const;

 private:
  void for_each(void (TableWriter::*step)());

  std::filesystem::path folder_;
  WindowGrid windows_;
  const Legend& legend_;
  bool has_slices_ = false;
  std::string event_columns_;
  TableWriter tracks_;
  TableWriter events_;
  TableWriter candidates_;
  TableWriter daughters_;
  TableWriter flagged_windows_;
  TableWriter ledger_;
  std::optional<TableWriter> identities_;
  std::optional<TableWriter> rings_;
  std::optional<TableWriter> histograms_;
};

}  // namespace fles::io
