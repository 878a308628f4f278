#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "io/files/input_file.hpp"
#include "io/files/output_file.hpp"
#include "io/hits/hit_stream.hpp"
#include "io/slices/rows.hpp"
#include "io/slices/source.hpp"
#include "proto/columns.hpp"

// The compact file of Hits or Digis. docs/reference/slice-files.md has its layout. Failures throw FileError.
namespace fles::io {

inline constexpr std::uint32_t kSliceFileVersion = 3;
inline constexpr std::size_t kSliceRecordRows = 16384;

/// What a slice file holds, or nothing if this is another kind of file.
[[nodiscard]] std::optional<Content> slice_content(const std::filesystem::path& path);

/// The version of a slice file. Throws FileError for another kind of file.
[[nodiscard]] std::uint32_t slice_version(const std::filesystem::path& path);

/// The file's bytes depend on the rows alone, not on the pieces in which they come.
template <class Table>
class SliceWriter {
 public:
  explicit SliceWriter(const std::filesystem::path& path);
  ~SliceWriter();
  SliceWriter(const SliceWriter&) = delete;
  SliceWriter& operator=(const SliceWriter&) = delete;

  /// Throws std::invalid_argument unless the rows go on in order of time.
  void append(const Table& rows) { append(rows, 0, rows.size()); }
  /// The same for the rows [begin, end).
  void append(const Table& rows, std::size_t begin, std::size_t end);
  /// Each must come before the rows that are later than its start.
  void append_losses(std::span<const Loss> losses);
  /// To compress many rows with.
  void set_threads(int threads) { threads_ = threads; }
  /// Ends the file, and puts it on the disk.
  void sync();
  /// Gives the synced file its name.
  void publish() { file_.publish(); }

 private:
  struct Packer;

  /// Of whole records, or of the last one.
  void write_records(const Table& rows, std::size_t begin, std::size_t end);
  void write_record(std::size_t rows, std::string_view body);

  OutputFile file_;
  std::vector<std::unique_ptr<Packer>> packers_;  ///< By thread.
  int threads_ = 1;
  Table pending_;
  std::int64_t latest_ns_ = -kMaxTimeNs;
  std::uint64_t checksum_;
};

/// Gives a record at a time, and unpacks only the blocks of `stations`. It checks all bytes, so every reader of a
/// damaged file stops at the same record.
template <class Table>
class SliceReader final : public Source<Table> {
 public:
  /// With several threads, it unpacks as many records ahead.
  explicit SliceReader(const std::filesystem::path& path, StationMask stations = kAllStations, int threads = 1);
  ~SliceReader() override;

  [[nodiscard]] SourceState read(Table& rows) override;
  [[nodiscard]] std::int64_t complete_until_ns() const override { return latest_ns_; }
  [[nodiscard]] Losses losses() const override { return {counts_.begin(), counts_.end()}; }
  [[nodiscard]] std::vector<Loss> take_lost_time() override { return std::exchange(lost_time_, {}); }

 private:
  struct Record;

  [[nodiscard]] std::string read_columns();
  void start_next();
  void load(Record& record);
  void read_bytes(std::span<char> bytes);

  std::filesystem::path path_;
  StationMask stations_;
  std::unique_ptr<InputFile> file_;
  std::optional<proto::RowLayout> columns_;  ///< Those of a station's block.
  std::uint64_t checksum_ = 0;
  std::uint64_t started_ = 0;
  std::uint64_t given_ = 0;
  bool all_started_ = false;
  std::int64_t latest_ns_ = -kMaxTimeNs;
  std::vector<Record> ring_;
  std::map<std::string, std::uint64_t> counts_;
  std::vector<Loss> lost_time_;
};

}  // namespace fles::io
