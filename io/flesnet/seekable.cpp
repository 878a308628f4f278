#include "io/flesnet/seekable.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <string>
#include <utility>

#include "io/files/file_error.hpp"

namespace fles::io::flesnet {
namespace {

/// Not mapped into memory, where a file that shrinks would end the program with SIGBUS.
class SeekableFile final : public Seekable {
 public:
  explicit SeekableFile(std::filesystem::path path)
      : path_(std::move(path)), descriptor_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) throw FileError::from_errno(path_, "open");
  }
  ~SeekableFile() override { ::close(descriptor_); }

  [[nodiscard]] std::uint64_t size() const override {
    struct stat status {};
    if (::fstat(descriptor_, &status) != 0) throw FileError::from_errno(path_, "read");
    return static_cast<std::uint64_t>(status.st_size);
  }

  void read_at(std::uint64_t position, std::span<char> bytes) const override {
    for (std::size_t done = 0; done < bytes.size();) {
      const ssize_t count =
          ::pread(descriptor_, bytes.data() + done, bytes.size() - done, static_cast<off_t>(position + done));
      if (count < 0 && errno != EINTR) throw FileError::from_errno(path_, "read");
      if (count == 0) throw FileError(path_, "it was cut off at byte " + std::to_string(size()) + " while it was read");
      if (count > 0) done += static_cast<std::size_t>(count);
    }
  }

 private:
  std::filesystem::path path_;
  int descriptor_;
};

}  // namespace

std::unique_ptr<Seekable> open_seekable(const std::filesystem::path& path) {
  return std::make_unique<SeekableFile>(path);
}

}  // namespace fles::io::flesnet
