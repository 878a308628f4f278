#include "io/text/line_reader.hpp"

#include <algorithm>
#include <span>
#include <string>

#include "io/files/file_error.hpp"

namespace fles::io {

/// Tables pack to a tenth or so. Text that packs far better repeats itself, perhaps for terabytes.
constexpr std::uint64_t kMostExpansion = 200;
constexpr std::uint64_t kFreeBytes = std::uint64_t{1} << 24;

LineReader::LineReader(const std::filesystem::path& path)
    : path_(path), file_(InputFile::open(path)), buffer_(kMaxLineBytes) {
  refill();
  if (unread_.starts_with("\xFF\xFE") || unread_.starts_with("\xFE\xFF")) {
    throw FileError(path_, "the text is in UTF-16; save it as UTF-8");
  }
  constexpr std::size_t kBytesToJudge = 64;
  if (unread_.substr(0, kBytesToJudge).find('\0') != std::string_view::npos) {
    throw FileError(path_, "this is not UTF-8 text, whether plain or packed with gzip or zstd");
  }
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (unread_.starts_with(kByteOrderMark)) unread_.remove_prefix(kByteOrderMark.size());
  if (unread_.find('\n') == std::string_view::npos && unread_.find('\r') != std::string_view::npos) line_end_ = '\r';
}

std::optional<std::string_view> LineReader::next() {
  std::size_t length = unread_.find(line_end_);
  while (length == std::string_view::npos && refill()) length = unread_.find(line_end_);
  if (unread_.empty()) return std::nullopt;

  std::string_view text = unread_.substr(0, length);
  unread_.remove_prefix(std::min(text.size() + 1, unread_.size()));
  while (text.ends_with('\r')) text.remove_suffix(1);
  ++line_;
  return text;
}

bool LineReader::refill() {
  const std::size_t kept = unread_.size();
  if (kept == buffer_.size()) {
    throw FileError(path_, line_ + 1, "the line is longer than " + std::to_string(kMaxLineBytes) + " bytes");
  }
  std::char_traits<char>::move(buffer_.data(), unread_.data(), kept);
  const std::size_t added = file_->read(std::span(buffer_).subspan(kept));
  unread_ = {buffer_.data(), kept + added};
  bytes_ += added;
  if (bytes_ > kFreeBytes && bytes_ > kMostExpansion * file_->stored_bytes().value_or(bytes_)) {
    throw FileError(path_, "it unpacks to over " + std::to_string(kMostExpansion) +
                               " times its size, as no real input does; if it is sound, unpack it first");
  }
  return added > 0;
}

}  // namespace fles::io
