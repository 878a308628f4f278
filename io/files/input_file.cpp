#include "io/files/input_file.hpp"

#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <cstdio>
#include <new>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/files/file_error.hpp"

namespace fles::io {
namespace {

class PlainFile final : public InputFile {
 public:
  explicit PlainFile(std::filesystem::path path) : path_(std::move(path)), file_(std::fopen(path_.c_str(), "rbe")) {
    if (!file_) throw FileError::from_errno(path_, "open");
    // A pipe cannot be rewound, so the bytes that tell the format are kept for the first read.
    head_.resize(read_file(head_));
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::string_view head() const { return head_; }

  std::size_t read(std::span<char> bytes) override {
    const std::size_t kept = head_.copy(bytes.data(), bytes.size());
    head_.erase(0, kept);
    return kept + read_file(bytes.subspan(kept));
  }
  [[nodiscard]] std::optional<std::uint64_t> stored_bytes() const override { return stored_bytes_; }

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  std::size_t read_file(std::span<char> bytes) {
    const std::size_t count = std::fread(bytes.data(), 1, bytes.size(), file_.get());
    if (std::ferror(file_.get()) != 0) throw FileError::from_errno(path_, "read");
    stored_bytes_ += count;
    return count;
  }

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, Close> file_;
  std::string head_ = std::string(4, '\0');
  std::uint64_t stored_bytes_ = 0;
};

/// One or more compressed frames, one after the other.
class PackedFile : public InputFile {
 public:
  explicit PackedFile(std::unique_ptr<PlainFile> file) : file_(std::move(file)) {}

  std::size_t read(std::span<char> bytes) final {
    std::size_t count = 0;
    while (count < bytes.size()) {
      if (packed_.empty()) packed_ = std::span(buffer_).first(file_->read(buffer_));
      if (packed_.empty() && between_frames_) break;
      const Step step = unpack(packed_, bytes.subspan(count));
      if (step.consumed == 0 && step.produced == 0 && !step.frame_ended) fail("it ends too early");
      packed_ = packed_.subspan(step.consumed);
      count += step.produced;
      between_frames_ = step.frame_ended;
    }
    return count;
  }
  [[nodiscard]] std::optional<std::uint64_t> stored_bytes() const final {
    return file_->stored_bytes().value() - packed_.size();
  }

 protected:
  struct Step {
    std::size_t consumed;
    std::size_t produced;
    bool frame_ended;
  };
  virtual Step unpack(std::span<char> packed, std::span<char> plain) = 0;

  [[noreturn]] void fail(const std::string& cause) const {
    throw FileError(file_->path(), "cannot unpack the compressed file: " + cause);
  }

 private:
  static constexpr std::size_t kBufferBytes = std::size_t{1} << 16;

  std::unique_ptr<PlainFile> file_;
  std::vector<char> buffer_ = std::vector<char>(kBufferBytes);
  std::span<char> packed_;
  bool between_frames_ = false;
};

class ZstdFile final : public PackedFile {
 public:
  explicit ZstdFile(std::unique_ptr<PlainFile> file) : PackedFile(std::move(file)) {
    if (!context_) throw std::bad_alloc();
  }

  /// A frame, or one of the skippable frames with which pzstd starts.
  static bool starts(std::string_view head) { return head == "\x28\xB5\x2F\xFD" || head.ends_with("\x2A\x4D\x18"); }

 private:
  Step unpack(std::span<char> packed, std::span<char> plain) override {
    ZSTD_inBuffer in{packed.data(), packed.size(), 0};
    ZSTD_outBuffer out{plain.data(), plain.size(), 0};
    const std::size_t status = ZSTD_decompressStream(context_.get(), &out, &in);
    if (ZSTD_isError(status) != 0) fail(ZSTD_getErrorName(status));
    return {in.pos, out.pos, status == 0};
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), &ZSTD_freeDCtx};
};

class GzipFile final : public PackedFile {
 public:
  explicit GzipFile(std::unique_ptr<PlainFile> file) : PackedFile(std::move(file)) {
    constexpr int kExpectGzipHeader = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kExpectGzipHeader) != Z_OK) throw std::bad_alloc();
  }
  ~GzipFile() override { inflateEnd(&stream_); }

  static bool starts(std::string_view head) { return head.starts_with("\x1F\x8B"); }

 private:
  Step unpack(std::span<char> packed, std::span<char> plain) override {
    constexpr std::size_t kLargestStep = std::size_t{1} << 30;  // zlib counts in 32 bits.
    const std::size_t room = std::min(plain.size(), kLargestStep);
    stream_.next_in = reinterpret_cast<Bytef*>(packed.data());
    stream_.avail_in = static_cast<uInt>(packed.size());
    stream_.next_out = reinterpret_cast<Bytef*>(plain.data());
    stream_.avail_out = static_cast<uInt>(room);
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      fail(stream_.msg != nullptr ? stream_.msg : zError(status));
    }
    const Step step{packed.size() - stream_.avail_in, room - stream_.avail_out, status == Z_STREAM_END};
    if (step.frame_ended) inflateReset(&stream_);
    return step;
  }

  z_stream stream_{};
};

}  // namespace

std::unique_ptr<InputFile> InputFile::open(const std::filesystem::path& path) {
  auto file = std::make_unique<PlainFile>(path);
  if (ZstdFile::starts(file->head())) return std::make_unique<ZstdFile>(std::move(file));
  if (GzipFile::starts(file->head())) return std::make_unique<GzipFile>(std::move(file));
  return file;
}

}  // namespace fles::io
