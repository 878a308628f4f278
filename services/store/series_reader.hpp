#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

#include "services/store/result_file.hpp"
#include "services/store/series.hpp"

namespace fles::farm {

/// Reads a file's first record. Throws FileError unless that is a valid opening.
[[nodiscard]] proto::Opening read_opening(ResultFileReader& file);

/// Reads the records of a series' files, but for their openings, as if they were one. Failures throw FileError.
class SeriesReader {
 public:
  struct Position {
    std::uint32_t file;
    std::uint64_t byte;
  };

  explicit SeriesReader(Series series);

  [[nodiscard]] const proto::Opening& opening() const { return opening_; }
  [[nodiscard]] const std::filesystem::path& path() const { return file_->path(); }
  /// The first file that has ended without being closed although another follows, if any.
  [[nodiscard]] const std::filesystem::path& cut_file() const { return cut_file_; }

  /// Whether a whole record follows. It may move to the next file for that, and throws if that is missing.
  [[nodiscard]] bool has_record();
  [[nodiscard]] Position position() const { return {index_, file_->position()}; }
  void seek(Position position);

  // As in ResultFileReader.
  void measure() { file_->measure(); }
  const proto::Record& read();
  [[nodiscard]] std::span<const proto::Bytes> frames() { return file_->frames(); }

 private:
  [[nodiscard]] std::unique_ptr<ResultFileReader> open_next() const;

  Series series_;
  std::uint32_t index_ = 0;
  std::unique_ptr<ResultFileReader> file_;
  proto::Opening opening_;
  std::uint32_t known_files_;       ///< Those that the folder or the manifest had at the start.
  std::uint32_t closed_files_ = 0;  ///< Up to the last whose end has been read.
  std::filesystem::path cut_file_;
};

}  // namespace fles::farm
