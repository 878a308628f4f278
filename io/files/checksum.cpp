#include "io/files/checksum.hpp"

#include <xxhash.h>

#include <algorithm>
#include <fstream>
#include <vector>

namespace fles::io {

std::optional<std::uint64_t> sampled_checksum(const std::filesystem::path& path, std::uint64_t blocks) {
  std::error_code error;
  const std::uint64_t size = std::filesystem::file_size(path, error);
  if (error) return std::nullopt;
  std::ifstream file(path, std::ios::binary);
  std::vector<char> block(kChecksumBlockBytes);
  std::uint64_t checksum = 0;
  for (std::uint64_t index = 0; index < blocks && index * kChecksumBlockBytes < size; ++index) {
    const std::uint64_t last = size - std::min(size, kChecksumBlockBytes);
    const std::uint64_t at = index + 1 == blocks ? last : index * std::max(kChecksumBlockBytes, last / (blocks - 1));
    const std::uint64_t count = std::min(kChecksumBlockBytes, size - at);
    if (!file.seekg(static_cast<std::streamoff>(at)).read(block.data(), static_cast<std::streamsize>(count)))
      return std::nullopt;
    checksum = XXH3_64bits_withSeed(block.data(), count, checksum);
  }
  return checksum;
}

}  // namespace fles::io
