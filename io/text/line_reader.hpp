#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "io/files/input_file.hpp"

namespace fles::io {

/// The lines of a text file, without byte-order mark and line ends (LF, CRLF or CR).
class LineReader {
 public:
  static constexpr std::size_t kMaxLineBytes = std::size_t{1} << 18;

  explicit LineReader(const std::filesystem::path& path);

  /// The next line, valid until the next call, or nothing at the end of the file.
  [[nodiscard]] std::optional<std::string_view> next();

  /// The number of the last line given, from 1.
  [[nodiscard]] std::uint64_t line() const { return line_; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  /// Reads on behind the unread text; false at the end of the file.
  bool refill();

  std::filesystem::path path_;
  std::unique_ptr<InputFile> file_;
  std::vector<char> buffer_;
  std::string_view unread_;
  char line_end_ = '\n';
  std::uint64_t line_ = 0;
  std::uint64_t bytes_ = 0;
};

}  // namespace fles::io
