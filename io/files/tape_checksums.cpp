#include "io/files/tape_checksums.hpp"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <fstream>
#include <vector>

#include "io/files/file_error.hpp"

namespace fles::io {

void TapeChecksums::add(std::span<const std::byte> more) {
  const auto* const data = reinterpret_cast<const unsigned char*>(more.data());
  bytes += more.size();
  adler32 = isal_adler32(adler32, data, more.size());
  crc32 = crc32_gzip_refl(crc32, data, more.size());
}

TapeChecksums tape_checksums_of(const std::filesystem::path& path) {
  constexpr std::size_t kBytesPerRead = 1 << 18;
  std::ifstream file(path, std::ios::binary);
  std::vector<char> block(kBytesPerRead);
  TapeChecksums sums;
  while (file) {
    file.read(block.data(), std::ssize(block));
    sums.add(std::as_bytes(std::span(block).first(static_cast<std::size_t>(file.gcount()))));
  }
  if (!file.eof() || file.bad()) throw FileError::from_errno(path, "read");
  return sums;
}

}  // namespace fles::io
