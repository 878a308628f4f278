#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/files/tape_checksums.hpp"
#include "proto/wire.pb.h"
#include "scheduler/ledger.hpp"
#include "services/store/series.hpp"

namespace fles::farm {

/// What the records of a series say of the ledger.
struct Contents {
  std::optional<proto::Opening> opening;
  scheduler::Holdings holdings;
  proto::Totals totals;
  bool run_has_ended = false;
  proto::Handover handover;
  std::vector<proto::ClosedFile> closed_files;
  proto::ClosedFile open_file;  ///< Its slices so far.

  /// Throws FormatError, and changes nothing, if the record makes no sense.
  void add(const proto::Record& record);
  void close_file(const io::TapeChecksums& checksums);

  /// Without the opening.
  [[nodiscard]] proto::Holdings state() const;
  /// Without the field map.
  [[nodiscard]] proto::Opening short_opening() const;
  [[nodiscard]] std::uint32_t open_index() const { return static_cast<std::uint32_t>(closed_files.size()); }
};

/// What an earlier process has left.
struct EarlierFiles {
  Contents closed;      ///< Of the closed files.
  Contents all;         ///< With the open one, as far as that can be read.
  std::string fault{};  ///< Why the series cannot go on, if it cannot.
};

/// It reads only the files that the checkpoint does not cover, and changes none.
[[nodiscard]] EarlierFiles read_earlier_files(const Series& series);

}  // namespace fles::farm
