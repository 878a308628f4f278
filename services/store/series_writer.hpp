#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <span>

#include "io/setup/conditions_file.hpp"
#include "services/store/contents.hpp"
#include "services/store/result_file.hpp"

namespace fles::farm {

/// Appends records to the files of a series. A file is closed by its last record, and never changes after that. Then
/// the checkpoint and the manifest are replaced, in this order. So whenever the process dies, a file that the manifest
/// lists is whole, and is not needed to go on. Failures throw FileError, after which the writer is of no use.
class SeriesWriter {
 public:
  /// Goes on behind the `earlier` files. Each new one begins with `opening`, and takes no slice beyond `file_bytes`.
  SeriesWriter(Series series, const EarlierFiles& earlier, proto::Opening opening, std::uint64_t file_bytes);

  /// Throws FormatError, and writes nothing, if the record makes no sense. Each file gets the `conditions` of its
  /// slices.
  void append(const proto::Record& record, std::span<const proto::Bytes> frames = {},
              const io::Conditions* conditions = nullptr);
  /// Returns when all records are on the disk.
  void sync();
  /// Closes the open file, whatever its size.
  void close();

  [[nodiscard]] const Contents& contents() const { return contents_; }
  /// Since this writer began.
  [[nodiscard]] std::uint64_t bytes_written() const { return bytes_written_; }

 private:
  void open_file();
  void close_file();
  void list_closed_files() const;

  Series series_;
  proto::Record opening_;
  std::uint64_t file_bytes_;
  Contents contents_;
  std::unique_ptr<ResultFileWriter> file_;
  std::set<std::int64_t> conditions_in_file_;  ///< By their start.
  bool is_within_slice_ = false;               ///< The pieces of one stay in one file.
  std::uint64_t bytes_written_ = 0;
};

}  // namespace fles::farm
