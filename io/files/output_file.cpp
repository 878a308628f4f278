#include "io/files/output_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <utility>

#include "io/files/file_error.hpp"

namespace fles::io {
namespace {

/// Zero, or the error. EINVAL is a file system's way to say that it has nothing to sync.
int sync_descriptor(int descriptor) { return ::fsync(descriptor) == 0 || errno == EINVAL ? 0 : errno; }

int open_exclusively(const std::filesystem::path& path) {
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor < 0) throw FileError::from_errno(path, "create");
  // The lock dies with its process, so the remains of a killed run are simply taken over.
  if (::flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    ::close(descriptor);
    throw FileError(path, "another run is writing this file");
  }
  if (::ftruncate(descriptor, 0) != 0) {
    const int code = errno;
    ::close(descriptor);
    throw FileError::from_errno(path, "create", code);
  }
  return descriptor;
}

}  // namespace

OutputFile::OutputFile(std::filesystem::path path)
    : path_(std::move(path)), partial_(partial_name_of(path_)), descriptor_(open_exclusively(partial_)) {}

OutputFile::~OutputFile() {
  if (early_sync_.valid()) early_sync_.wait();
  if (!published_) ::unlink(partial_.c_str());
  ::close(descriptor_);
}

void OutputFile::write(std::string_view bytes) {
  // The disk works while more is being made, which leaves little for sync() to wait for.
  constexpr std::size_t kBytesPerEarlySync = std::size_t{32} << 20U;
  if (unsynced_bytes_ >= kBytesPerEarlySync &&
      (!early_sync_.valid() || early_sync_.wait_for(std::chrono::seconds(0)) == std::future_status::ready)) {
    end_early_sync();
    early_sync_ = std::async(std::launch::async, sync_descriptor, descriptor_);
    unsynced_bytes_ = 0;
  }
  unsynced_bytes_ += bytes.size();
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno != EINTR) {
      throw FileError::from_errno(path_, "write");
    }
  }
}

/// The system reports a failure only once.
void OutputFile::end_early_sync() {
  if (const int code = early_sync_.valid() ? early_sync_.get() : 0; code != 0)
    throw FileError::from_errno(path_, "write", code);
}

void OutputFile::sync() {
  end_early_sync();
  if (const int code = sync_descriptor(descriptor_); code != 0) throw FileError::from_errno(path_, "write", code);
}

void OutputFile::publish() {
  if (std::rename(partial_.c_str(), path_.c_str()) != 0) throw FileError::from_errno(path_, "replace");
  published_ = true;
}

void sync_folder(const std::filesystem::path& folder) {
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) throw FileError::from_errno(folder, "open");
  const int code = sync_descriptor(descriptor);
  ::close(descriptor);
  if (code != 0) throw FileError::from_errno(folder, "write", code);
}

}  // namespace fles::io
