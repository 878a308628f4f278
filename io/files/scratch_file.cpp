#include "io/files/scratch_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <sys/mman.h>
#include <cstdlib>
#include <filesystem>

#include "io/files/file_error.hpp"

namespace fles::io {

ScratchFile::ScratchFile(const std::string& content)
    : name_("the temporary file of " + content + " (set TMPDIR to move it)") {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "fles-XXXXXX";
  if (error) throw FileError::from_errno(name_, "create", error.value());
  descriptor_ = ::mkostemp(path.data(), O_CLOEXEC);
  if (descriptor_ < 0) throw FileError::from_errno(name_, "create");
  ::unlink(path.c_str());
}

ScratchFile::~ScratchFile() { ::close(descriptor_); }

void ScratchFile::append(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw FileError::from_errno(name_, "write");
    size_ += static_cast<std::uint64_t>(count);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

void* ScratchFile::map(std::size_t bytes) {
  // Without its blocks, a write to the mapping would end the process on a full disk.
  if (const int error = ::posix_fallocate(descriptor_, 0, static_cast<off_t>(bytes)); error != 0)
    throw FileError::from_errno(name_, "write", error);
  size_ = bytes;
  void* const memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, 0);
  if (memory == MAP_FAILED) throw FileError::from_errno(name_, "map");
  return memory;
}

void ScratchFile::read_at(std::uint64_t position, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(position));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) throw FileError::from_errno(name_, "read", count == 0 ? EIO : errno);
    position += static_cast<std::uint64_t>(count);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

}  // namespace fles::io
