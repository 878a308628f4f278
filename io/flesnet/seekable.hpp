#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

namespace fles::io::flesnet {

/// Bytes that several threads may read at once, in any order.
class Seekable {
 public:
  Seekable() = default;
  virtual ~Seekable() = default;
  Seekable(const Seekable&) = delete;
  Seekable& operator=(const Seekable&) = delete;

  /// A file may still be growing.
  [[nodiscard]] virtual std::uint64_t size() const = 0;
  /// They must lie within what size() has told. Throws FileError if a file has lost them since.
  virtual void read_at(std::uint64_t position, std::span<char> bytes) const = 0;
};

/// A regular file. Throws FileError.
[[nodiscard]] std::unique_ptr<Seekable> open_seekable(const std::filesystem::path& path);
}  // namespace fles::io::flesnet
