#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "io/results/legend.hpp"
#include "io/results/result_folder.hpp"
#include "io/results/result_formats.hpp"
#include "io/results/set_aside.hpp"
#include "io/results/summary.hpp"
#include "reco/data/slice_output.hpp"

namespace fles::io {

/// Writes a result folder slice by slice: the tables, raw data, settings and summary.json. But for the ledger, the
/// tables do not depend on where the slices were cut. Until commit() the files have temporary names, which the
/// destructor removes, and an earlier result in the folder stays whole. Failures throw FileError.
class ResultWriter {
 public:
  /// Creates the folder if it is missing. A result from digis needs their halo. It refuses what a ResultFolder does.
  ResultWriter(const std::filesystem::path& folder, const WindowGrid& windows, Legend legend,
               std::optional<std::int64_t> digi_halo_ns = std::nullopt, ResultFormats formats = {});
  ~ResultWriter();
  ResultWriter(const ResultWriter&) = delete;
  ResultWriter& operator=(const ResultWriter&) = delete;

  /// So many may format rows.
  void set_threads(int threads);

  /// Call it before the first slice, if the setup has a table of sensors.
  void write_sensors();
  /// The same if it has an alignment.
  void write_frames();
  /// The same if the run reprocesses selected events, with their original_events_of().
  void keep_originals(const std::filesystem::path& events);

  /// Slices must come in time order, whatever became of them. This one was done here, at the first attempt.
  void append(const SliceOutput& slice);
  void append(const SliceOutput& slice, const LedgerEntry& entry);
  void append_lost(const LedgerEntry& entry);
  [[nodiscard]] SetAsideFolder& set_aside();

  /// Makes all files durable and gives them their names, summary.json last.
  void commit(const RunReport& report);

  [[nodiscard]] const ResultFolder& folder() const { return folder_; }
  [[nodiscard]] const Totals& totals() const { return totals_; }

 private:
  struct Files;
  std::vector<LedgerRow> enter(const LedgerEntry& entry, const SelectionCounts* counts);

  WindowGrid windows_;
  Legend legend_;
  ResultFolder folder_;
  Totals totals_;
  std::unique_ptr<Files> files_;
};

}  // namespace fles::io
