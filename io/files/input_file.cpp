#include "io/files/input_file.hpp"

#include <archive.h>
#include <zlib.h>

#include <cerrno>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include "io/files/file_error.hpp"

namespace fles::io {
namespace {

/// libarchive could undo gzip as well, but it does not check gzip's CRC. So it reads the file through zlib.
class UnpackedFile final : public InputFile {
 public:
  explicit UnpackedFile(std::filesystem::path path)
      : path_(std::move(path)), file_(gzopen(path_.c_str(), "rbe"), gzclose) {
    if (!file_) throw FileError::from_errno(path_, "open");
    if (!archive_) throw std::bad_alloc();
    archive_read_support_filter_zstd(archive_.get());
    archive_read_support_format_raw(archive_.get());
    archive_read_support_format_empty(archive_.get());
    check(archive_read_open(archive_.get(), this, nullptr, read_block, nullptr));
    archive_entry* entry = nullptr;
    ended_ = check(archive_read_next_header(archive_.get(), &entry)) == ARCHIVE_EOF;
  }

  std::size_t read(std::span<char> bytes) override {
    std::size_t count = 0;
    while (count < bytes.size() && !ended_) {
      if (unread_.empty()) next_block();
      const std::size_t copied = unread_.copy(bytes.data() + count, bytes.size() - count);
      unread_.remove_prefix(copied);
      count += copied;
    }
    return count;
  }

  [[nodiscard]] std::optional<std::uint64_t> stored_bytes() const override {
    const z_off_t offset = gzoffset(file_.get());  // A pipe has none.
    return offset >= 0 ? offset : archive_filter_bytes(archive_.get(), -1);
  }

 private:
  static constexpr unsigned kBlockBytes = 1U << 16U;

  static la_ssize_t read_block(archive* /*archive*/, void* self, const void** block) {
    UnpackedFile& own = *static_cast<UnpackedFile*>(self);
    *block = own.block_.data();
    const int count = gzread(own.file_.get(), own.block_.data(), kBlockBytes);
    if (count > 0) return count;
    own.system_error_ = errno;
    gzerror(own.file_.get(), &own.zlib_error_);
    return own.zlib_error_ == Z_OK ? 0 : ARCHIVE_FATAL;
  }

  void next_block() {
    const void* block = nullptr;
    std::size_t size = 0;
    la_int64_t offset = 0;
    ended_ = check(archive_read_data_block(archive_.get(), &block, &size, &offset)) == ARCHIVE_EOF;
    unread_ = {static_cast<const char*>(block), size};
  }

  int check(int status) const {
    if (status >= ARCHIVE_OK && zlib_error_ == Z_OK) return status;
    errno = system_error_;
    if (zlib_error_ == Z_ERRNO) throw FileError::from_errno(path_, "read");
    const char* cause = zlib_error_ == Z_OK ? archive_error_string(archive_.get()) : zError(zlib_error_);
    if (zlib_error_ == Z_BUF_ERROR || cause == nullptr) cause = "it ends too early";
    throw FileError(path_, std::string("cannot unpack the compressed file: ") + cause);
  }

  std::filesystem::path path_;
  std::unique_ptr<gzFile_s, decltype(&gzclose)> file_;
  std::vector<char> block_ = std::vector<char>(kBlockBytes);
  std::unique_ptr<archive, decltype(&archive_read_free)> archive_{archive_read_new(), archive_read_free};
  std::string_view unread_;
  int zlib_error_ = Z_OK, system_error_ = 0;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<InputFile> InputFile::open(const std::filesystem::path& path) {
  return std::make_unique<UnpackedFile>(path);
}

}  // namespace fles::io
