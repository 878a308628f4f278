#pragma once

#include <filesystem>
#include <memory>

#include "io/summary.hpp"
#include "reco/data/hits.hpp"
#include "reco/data/time.hpp"
#include "reco/data/tracks.hpp"

namespace fles::io {

/// Those of a slice's hits that lie in the core or halo of a flagged window, in order of time and id.
[[nodiscard]] Hits flagged_hits(const Hits& hits, const Tracks& tracks, const WindowGrid& windows);

/// Writes a result folder slice by slice: tracks.csv, flagged_windows.csv, flagged_hits.csv and summary.json.
/// The tables' bytes do not depend on where the slices were cut. Until commit() the files have temporary names,
/// which the destructor removes, and an earlier result in the folder stays whole. Failures throw FileError.
class ResultWriter {
 public:
  /// Creates the folder if it is missing.
  ResultWriter(const std::filesystem::path& folder, const WindowGrid& windows);
  ~ResultWriter();
  ResultWriter(const ResultWriter&) = delete;
  ResultWriter& operator=(const ResultWriter&) = delete;

  /// Adds a slice; they must come in time order. `hits` are the slice's, or only its flagged_hits().
  void append(const Tracks& tracks, const Hits& hits);

  /// Makes all files durable and gives them their names, summary.json last.
  void commit(const RunReport& report);

  [[nodiscard]] const Totals& totals() const { return totals_; }

 private:
  struct Files;
  std::unique_ptr<Files> files_;
  WindowGrid windows_;
  Totals totals_;
};

}  // namespace fles::io
