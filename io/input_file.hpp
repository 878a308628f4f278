#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>

namespace fles::io {

/// The bytes of a file or pipe. Gzip and zstd are recognised by content and unpacked. Failures throw FileError.
class InputFile {
 public:
  [[nodiscard]] static std::unique_ptr<InputFile> open(const std::filesystem::path& path);

  InputFile() = default;
  virtual ~InputFile() = default;
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  /// Fills `bytes` and returns their number: fewer only at the end of the file.
  virtual std::size_t read(std::span<char> bytes) = 0;
};

}  // namespace fles::io
