#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/results/legend.hpp"
#include "io/text/table_reader.hpp"
#include "io/text/table_writer.hpp"
#include "reco/data/slice_output.hpp"

// When the raw data of selected events are reconstructed again, the new result keeps what the first run said of them.
namespace fles::io {

/// If `input` is such raw data in a whole result, the table with the first run's events.
[[nodiscard]] std::optional<std::filesystem::path> original_events_of(const std::filesystem::path& input);

/// What reprocessing needs of a selected event.
struct SelectedEvent {
  std::string id = "-1";  ///< Text, as in some results it passes 64 bits.
  Time time{};
  std::uint64_t tracks = 0;
  std::uint64_t triggers = 0;
  std::string lines{};
  std::optional<std::uint64_t> input_event{};
  std::int64_t row = -1;  ///< In its SelectedEventTable.
};

class SelectedEventTable : private TableWriter {
 public:
  explicit SelectedEventTable(const std::filesystem::path& path);

  /// Sets its row.
  void append(SelectedEvent& event);
  void append(const SliceOutput& slice, const WindowGrid& windows, const Legend& legend);
  using TableWriter::publish;
  using TableWriter::sync;

 private:
  std::int64_t rows_ = 0;
};

/// Finds the first run's events among the new ones, and copies all of them to a table. Failures throw FileError.
class Originals {
 public:
  Originals(const std::filesystem::path& from, const std::filesystem::path& copy);

  /// One for each event of the slice, with the default values if it has no original. Slices must come in order.
  [[nodiscard]] std::vector<SelectedEvent> match(const SliceOutput& slice);
  void sync();
  void publish() { copy_.publish(); }

 private:
  void read_next();

  TableReader table_;
  SelectedEventTable copy_;
  std::optional<SelectedEvent> next_;
};

}  // namespace fles::io
