#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace fles::io {

/// A file under TMPDIR that has no name, so that it ends with its process at the latest. Failures throw FileError.
class ScratchFile {
 public:
  /// `content` is for messages, such as "hit ids".
  explicit ScratchFile(const std::string& content);
  ~ScratchFile();
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;

  void append(std::span<const std::byte> bytes);
  void read_at(std::uint64_t position, std::span<std::byte> bytes) const;
  /// Gives an empty file that size, and maps it for reading and writing. The mapping keeps the file until munmap().
  [[nodiscard]] void* map(std::size_t bytes);
  [[nodiscard]] std::uint64_t size() const { return size_; }

 private:
  std::string name_;
  int descriptor_;
  std::uint64_t size_ = 0;
};

}  // namespace fles::io
