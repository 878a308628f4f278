#include "services/store/result_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "io/files/file_error.hpp"
#include "io/files/output_file.hpp"
#include "proto/header.hpp"
#include "services/store/unnamed_frames.hpp"

namespace fles::farm {

struct RecordHead {
  std::uint64_t description_bytes;
  std::uint64_t body_bytes;  ///< The description, the frames and the end mark.
  std::uint64_t body_checksum;
  /// With a checksum of their own, damaged sizes cannot pass for a torn tail.
  std::uint64_t checksum;

  /// The position is the seed, so that no record can be lost from between two others.
  [[nodiscard]] std::uint64_t checksum_at(std::uint64_t position) const {
    return XXH3_64bits_withSeed(this, offsetof(RecordHead, checksum), position);
  }
};

namespace {

constexpr proto::Format kVersion1Record{"FLSR", 1, "result record"};
constexpr std::string_view kSignature = "FLESRES\n";
/// Keeps a whole record from ending in zeros.
constexpr std::byte kEndMark{0xFF};
constexpr std::uint64_t kPreambleBytes = kSignature.size() + sizeof kResultFileVersion;

template <class T>
std::span<std::byte> room_of(T& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

std::string preamble() {
  return std::string(kSignature).append(reinterpret_cast<const char*>(&kResultFileVersion), sizeof kResultFileVersion);
}

Descriptor open_file(const std::filesystem::path& path, int flags, const char* action) {
  const int number = ::open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (number < 0) throw io::FileError::from_errno(path, action);
  return {number, action};
}

Descriptor open_to_write(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);
  if (error) throw io::FileError::from_errno(path.parent_path(), "create the folder", error.value());
  Descriptor file = open_file(path, O_WRONLY | O_CREAT, "write");
  if (::flock(file.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw io::FileError(path, "another farm is writing this file");
  }
  return file;
}

}  // namespace

ResultFileWriter::ResultFileWriter(const std::filesystem::path& path) : path_(path), file_(open_to_write(path)) {
  begin();
}

ResultFileWriter::ResultFileWriter(const std::filesystem::path& path, const RecordVisitor& visit)
    : path_(path), file_(open_to_write(path)) {
  ResultFileReader earlier(path);
  if (earlier.version() == 1) {
    throw io::FileError(path, "a file of version " + std::to_string(earlier.version()) + " cannot be continued");
  }
  while (!earlier.at_end()) visit(earlier.read());
  torn_bytes_ = earlier.bytes_left();
  if (earlier.position() <= kPreambleBytes) {
    begin();
  } else {
    written_.bytes = durable_.bytes = earlier.position();
    // Version 2 differs only in its records, whose frames have no names.
    if (earlier.version() != kResultFileVersion && ::pwrite(file_.number(), preamble().data(), kPreambleBytes, 0) < 0)
      give_up_behind(written_);
    sync();
    written_ = durable_ = io::tape_checksums_of(path);
  }
}

void ResultFileWriter::begin() {
  write(proto::bytes_of(preamble()));
  sync();
  io::sync_folder(path_.parent_path());
}

void ResultFileWriter::append(const proto::Record& record, std::span<const proto::Bytes> frames) {
  RecordHead head{};
  const std::string description = record.SerializeAsString();
  buffer_.resize(sizeof head);
  packer_.pack(std::array{proto::bytes_of(description)}, buffer_);
  head.description_bytes = buffer_.size() - sizeof head;
  packer_.pack(frames, buffer_);
  buffer_.push_back(kEndMark);
  head.body_bytes = buffer_.size() - sizeof head;
  head.body_checksum = XXH3_64bits(&buffer_[sizeof head], head.body_bytes);
  head.checksum = head.checksum_at(size());
  std::ranges::copy(room_of(head), buffer_.begin());
  write(buffer_);
}

void ResultFileWriter::sync() {
  cut_remains();
  // After a failure the system takes the pages for written, so a second try would prove nothing.
  if (::fdatasync(file_.number()) != 0) give_up_behind(durable_);
  durable_ = written_;
}

void ResultFileWriter::write(proto::Bytes bytes) {
  cut_remains();
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        ::pwrite(file_.number(), &bytes[done], bytes.size() - done, static_cast<off_t>(size() + done));
    if (count < 0 && errno != EINTR) give_up_behind(written_);
    done += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
  }
  written_.add(bytes);
}

void ResultFileWriter::give_up_behind(io::TapeChecksums kept) {
  const int cause = errno;
  written_ = kept;
  has_remains_ = ::ftruncate(file_.number(), static_cast<off_t>(size())) != 0;
  throw io::FileError::from_errno(path_, "write", cause);
}

void ResultFileWriter::cut_remains() {
  if (has_remains_ && ::ftruncate(file_.number(), static_cast<off_t>(size())) != 0) give_up_behind(durable_);
  has_remains_ = false;
}

ResultFileReader::ResultFileReader(const std::filesystem::path& path)
    : path_(path), file_(open_file(path, O_RDONLY, "read")), version_(kResultFileVersion) {
  measure();
  position_ = std::min(size_, kPreambleBytes);
  std::string start(std::min(data_end_, kPreambleBytes), '\0');
  read_at(0, std::as_writable_bytes(std::span(start)));
  if (preamble().starts_with(start)) return;

  if (!start.starts_with(kSignature)) throw io::FileError(path, "this is not a store's file");
  start.resize(kPreambleBytes);
  version_ = proto::load<std::uint64_t>(proto::bytes_of(start), 1);
  if (version_ == 2) return;
  if (version_ != 1) {
    throw io::FileError(path, "the file has version " + std::to_string(version_) +
                                  ", and this program knows up to version " + std::to_string(kResultFileVersion));
  }
  // That word is also the opening record's number of frames.
  position_ = kSignature.size();
}

void ResultFileReader::measure() {
  std::error_code error;
  size_ = std::filesystem::file_size(path_, error);
  if (error) throw io::FileError::from_errno(path_, "read", error.value());
  data_end_ = end_of_data();
}

bool ResultFileReader::at_end() const { return version_ == 1 ? position_ == size_ : !whole_head(); }

const proto::Record& ResultFileReader::read() {
  record_start_ = position_;
  packed_.reset();
  frames_.clear();
  try {
    version_ == 1 ? read_version_1() : read_version_2();
  } catch (const proto::FormatError& error) {
    fail(record_start_, error.what());
  }
  return record_;
}

std::span<const proto::Bytes> ResultFileReader::frames() {
  try {
    if (const auto packed = std::exchange(packed_, std::nullopt)) {
      const std::span<const proto::Bytes> unpacked = unpacker_.unpack(*packed);
      frames_.assign(unpacked.begin(), unpacked.end());
    }
  } catch (const proto::FormatError& error) {
    fail(record_start_, error.what());
  }
  name_frames(record_, frames_.size());
  return frames_;
}

std::optional<RecordHead> ResultFileReader::whole_head() const {
  RecordHead head{};
  if (position_ + sizeof head > data_end_) return std::nullopt;
  read_at(position_, room_of(head));
  if (head.checksum != head.checksum_at(position_) || head.description_bytes >= head.body_bytes) {
    fail(position_, "the head of a record is damaged");
  }
  if (head.body_bytes > data_end_ - position_ - sizeof head) return std::nullopt;
  return head;
}

void ResultFileReader::read_version_2() {
  const std::optional<RecordHead> head = whole_head();
  if (!head) throw proto::FormatError("the file ends before a record is whole");
  position_ += sizeof(RecordHead);
  const proto::Bytes body = take(head->body_bytes);
  if (XXH3_64bits(body.data(), body.size()) != head->body_checksum) {
    throw proto::FormatError("a record is damaged: its checksum is wrong");
  }
  const std::span<const proto::Bytes> description = unpacker_.unpack(body.first(head->description_bytes));
  if (description.size() != 1 || description[0].size() > std::numeric_limits<int>::max() ||
      !record_.ParseFromArray(description[0].data(), static_cast<int>(description[0].size()))) {
    throw proto::FormatError("a record cannot be parsed");
  }
  packed_ = body.first(body.size() - sizeof kEndMark).subspan(head->description_bytes);
}

void ResultFileReader::read_version_1() {
  const auto count = proto::load<std::uint64_t>(take(sizeof(std::uint64_t)));
  if (count == 0 || count > kMostFrames) throw proto::FormatError("a record's number of frames is damaged");
  std::vector<std::uint64_t> sizes(count);
  std::ranges::copy(take(count * sizeof count), std::as_writable_bytes(std::span(sizes)).begin());
  std::uint64_t total = 0;
  for (const std::uint64_t size : sizes) total += std::min(size, size_);
  proto::Bytes rest = take(total);
  for (const std::uint64_t size : sizes) {
    frames_.push_back(rest.first(size));
    rest = rest.subspan(size);
  }
  const proto::Bytes header = frames_.front();
  frames_.erase(frames_.begin());
  proto::read_header(kVersion1Record, header, frames_, record_);
}

void ResultFileReader::read_at(std::uint64_t position, std::span<std::byte> bytes) const {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        ::pread(file_.number(), &bytes[done], bytes.size() - done, static_cast<off_t>(position + done));
    if (count < 0 && errno != EINTR) throw io::FileError::from_errno(path_, "read");
    if (count == 0) fail(position, "the file has become shorter while it was read");
    done += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
  }
}

proto::Bytes ResultFileReader::take(std::uint64_t bytes) {
  if (bytes > bytes_left()) throw proto::FormatError("a record reaches beyond the end of the file");
  buffer_.clear();
  buffer_.resize(bytes);
  read_at(position_, buffer_);
  position_ += bytes;
  return buffer_;
}

std::uint64_t ResultFileReader::end_of_data() const {
  std::array<std::byte, 4096> page{};
  for (std::uint64_t end = size_; end > 0;) {
    const std::uint64_t begin = end - std::min<std::uint64_t>(end, page.size());
    read_at(begin, std::span(page).first(end - begin));
    for (; end > begin; --end) {
      if (page[end - begin - 1] != std::byte{0}) return end;
    }
  }
  return 0;
}

void ResultFileReader::fail(std::uint64_t position, const std::string& cause) const {
  throw io::FileError(path_, "at byte " + std::to_string(position) + ", " + cause);
}

void scan_result_file(const std::filesystem::path& path, const RecordVisitor& visit) {
  for (ResultFileReader file(path); !file.at_end();) visit(file.read());
}

}  // namespace fles::farm
