#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

namespace fles::io {

/// The size of some bytes, and the checksums that tape archives keep of a file. Both are as in zlib.
struct TapeChecksums {
  std::uint64_t bytes = 0;
  std::uint32_t adler32 = 1;
  std::uint32_t crc32 = 0;

  void add(std::span<const std::byte> more);
  friend bool operator==(const TapeChecksums&, const TapeChecksums&) = default;
};

/// Throws FileError.
[[nodiscard]] TapeChecksums tape_checksums_of(const std::filesystem::path& path);

}  // namespace fles::io
