#include "io/flesnet/shm/buffer.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <random>
#include <utility>

#include "io/files/file_error.hpp"
#include "io/files/own_files.hpp"

namespace fles::io::flesnet {
namespace {

constexpr std::string_view kOwnBufferMark = "fles timeslice buffer\n";

/// Where Linux keeps it.
std::filesystem::path path_of_buffer(const std::string& name) { return "/dev/shm/" + name; }

}  // namespace

MappedBuffer::MappedBuffer(std::string name, const BufferId& id) : name_(std::move(name)), id_(id) {
  const int descriptor = ::shm_open(name_.c_str(), O_RDONLY | O_NONBLOCK, 0);
  if (descriptor < 0) throw FileError::from_errno(path_of_buffer(name_), "open the producer's buffer");
  struct stat status {};
  void* const memory = ::fstat(descriptor, &status) == 0 ? ::mmap(nullptr, static_cast<std::size_t>(status.st_size),
                                                                  PROT_READ, MAP_SHARED, descriptor, 0)
                                                         : MAP_FAILED;
  const int error = errno;
  if (memory == MAP_FAILED) {
    ::close(descriptor);
    throw FileError::from_errno(path_of_buffer(name_), "map the producer's buffer", error);
  }
  descriptor_ = descriptor;
  bytes_ = {static_cast<const char*>(memory), static_cast<std::size_t>(status.st_size)};
  inode_ = status.st_ino;
  // The id is the first object in flesnet's buffer. Its exact place depends on the version of Boost.
  if (bytes_.substr(0, kBufferHeadBytes).find({id.data(), id.size()}) == std::string_view::npos) {
    ::munmap(memory, bytes_.size());
    ::close(descriptor_);
    throw FileError(path_of_buffer(name_), "this is not the buffer that the producer names");
  }
}

MappedBuffer::~MappedBuffer() {
  ::munmap(const_cast<char*>(bytes_.data()), bytes_.size());
  ::close(descriptor_);
}

bool MappedBuffer::still_has_its_name() const {
  struct stat status {};
  return ::stat(path_of_buffer(name_).c_str(), &status) == 0 && status.st_ino == inode_;
}

OwnBuffer::OwnBuffer(std::string name, std::uint64_t bytes) : name_(std::move(name)) {
  std::random_device random;
  std::ranges::generate(id_, [&] { return static_cast<char>(random()); });
  if (begins_with_mark(path_of_buffer(name_), kOwnBufferMark)) ::shm_unlink(name_.c_str());
  descriptor_ = ::shm_open(name_.c_str(), O_RDWR | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
  if (descriptor_ < 0) throw FileError::from_errno(path_of_buffer(name_), "create the buffer");
  try {
    write(0, std::string(kOwnBufferMark).append(id_.data(), id_.size()));
    if (::ftruncate(descriptor_, static_cast<off_t>(bytes)) != 0)
      throw FileError::from_errno(path_of_buffer(name_), "size the buffer");
  } catch (const FileError&) {
    remove();
    throw;
  }
}

OwnBuffer::~OwnBuffer() { remove(); }

void OwnBuffer::remove() const {
  ::shm_unlink(name_.c_str());
  ::close(descriptor_);
}

// Through a mapping, a lack of memory would be a SIGBUS.
void OwnBuffer::write(std::uint64_t place, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(place));
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) throw FileError::from_errno(path_of_buffer(name_), "write");
    bytes.remove_prefix(static_cast<std::size_t>(written));
    place += static_cast<std::uint64_t>(written);
  }
}

}  // namespace fles::io::flesnet
