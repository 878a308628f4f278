#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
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
  /// How many bytes have been taken from the file itself, before unpacking, if that is known.
  [[nodiscard]] virtual std::optional<std::uint64_t> stored_bytes() const { return std::nullopt; }
};

}  // namespace fles::io
