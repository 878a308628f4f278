#include "io/flesnet/byte_stream.hpp"

#include <zstd.h>

#include <algorithm>
#include <new>
#include <string>
#include <utility>

namespace fles::io::flesnet {
namespace {

constexpr std::size_t kStepBytes = std::size_t{1} << 16;

class MemoryInput final : public InputFile {
 public:
  explicit MemoryInput(std::string_view bytes) : unread_(bytes) {}

  std::size_t read(std::span<char> bytes) override {
    const std::size_t count = unread_.copy(bytes.data(), bytes.size());
    unread_.remove_prefix(count);
    return count;
  }

 private:
  std::string_view unread_;
};

/// Reads a few bytes ahead, since most of a record's fields are small.
class SeekableInput final : public InputFile {
 public:
  SeekableInput(std::shared_ptr<const Seekable> file, std::uint64_t position)
      : file_(std::move(file)), position_(position) {}

  std::size_t read(std::span<char> bytes) override {
    constexpr std::size_t kAheadBytes = 4096;
    std::size_t count = ahead_.copy(bytes.data(), bytes.size(), taken_);
    taken_ += count;
    if (count == bytes.size()) return count;
    ahead_.resize(
        std::min<std::uint64_t>(bytes.size() - count + kAheadBytes, std::max(file_->size(), position_) - position_));
    file_->read_at(std::exchange(position_, position_ + ahead_.size()), ahead_);
    taken_ = ahead_.copy(bytes.data() + count, bytes.size() - count);
    return count + taken_;
  }

 private:
  std::shared_ptr<const Seekable> file_;
  std::uint64_t position_;
  std::string ahead_;
  std::size_t taken_ = 0;
};

/// Unlike InputFile::open(), it starts in the middle of a file.
class ZstdTail final : public InputFile {
 public:
  explicit ZstdTail(std::unique_ptr<InputFile> input) : input_(std::move(input)) {
    if (!context_) throw std::bad_alloc();
  }

  std::size_t read(std::span<char> bytes) override {
    ZSTD_outBuffer out{bytes.data(), bytes.size(), 0};
    while (out.pos < out.size) {
      if (in_.pos == in_.size) in_ = {buffer_.data(), input_->read(buffer_), 0};
      if (in_.size == 0 && !in_frame_) break;
      const std::size_t before = out.pos;
      const std::size_t status = ZSTD_decompressStream(context_.get(), &out, &in_);
      if (ZSTD_isError(status) != 0) throw Damage(std::string("bad zstd data: ") + ZSTD_getErrorName(status));
      in_frame_ = status != 0;
      if (in_frame_ && in_.size == 0 && out.pos == before) throw Damage("it is cut off within its zstd frame");
    }
    return out.pos;
  }

 private:
  std::unique_ptr<InputFile> input_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), &ZSTD_freeDCtx};
  std::vector<char> buffer_ = std::vector<char>(kStepBytes);
  ZSTD_inBuffer in_{};
  bool in_frame_ = false;
};

}  // namespace

std::unique_ptr<InputFile> open_memory(std::string_view bytes) { return std::make_unique<MemoryInput>(bytes); }

ByteStream::ByteStream(std::unique_ptr<InputFile> input) : input_(std::move(input)) {}

ByteStream::ByteStream(std::shared_ptr<const Seekable> file)
    : input_(std::make_unique<SeekableInput>(file, 0)), file_(std::move(file)) {}

void ByteStream::skip(std::uint64_t count) {
  const std::uint64_t size = file_->size();
  if (count > size - std::min(size, position_)) throw Damage("it is cut off at byte " + std::to_string(size));
  position_ += count;
  ahead_.reset();
  input_ = std::make_unique<SeekableInput>(file_, position_);
}

void ByteStream::start_zstd() {
  input_ = std::make_unique<ZstdTail>(std::move(input_));
  file_.reset();
}

bool ByteStream::at_end() {
  if (char next = 0; !ahead_ && input_->read({&next, 1}) == 1) ahead_ = next;
  return !ahead_;
}

void ByteStream::read(std::span<char> bytes) {
  if (bytes.empty()) return;
  std::size_t count = 0;
  if (ahead_) bytes[count++] = *std::exchange(ahead_, std::nullopt);
  count += input_->read(bytes.subspan(count));
  position_ += count;
  if (count < bytes.size()) throw Damage("it is cut off at byte " + std::to_string(position_));
}

void ByteStream::append_to(std::vector<char>& bytes, std::uint64_t count) {
  while (count > 0) {
    const std::size_t step = std::min(count, kStepBytes);
    bytes.resize(bytes.size() + step);
    read(std::span(bytes).last(step));
    count -= step;
  }
}

}  // namespace fles::io::flesnet
