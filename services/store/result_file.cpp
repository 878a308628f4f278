#include "services/store/result_file.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <string_view>

#include "io/file_error.hpp"
#include "io/output_file.hpp"
#include "proto/header.hpp"

namespace fles::farm {
namespace {

constexpr std::string_view kSignature = "FLESRES\n";
constexpr std::uint64_t kMostFrames = 1024;

int create(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);
  if (error) throw io::FileError(path.parent_path(), "cannot create the folder: " + error.message());
  return ::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
}

}  // namespace

std::filesystem::path result_file_path(const std::filesystem::path& folder, std::uint32_t store) {
  return folder / ("store-" + std::to_string(store) + ".fles");
}

ResultFileWriter::ResultFileWriter(const std::filesystem::path& path)
    : cannot_write_(path.string() + ": cannot write"), file_(create(path), cannot_write_) {
  if (::flock(file_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw io::FileError(path, "another farm is writing this file");
  }
  checked(::ftruncate(file_.number(), 0), cannot_write_);
  file_.write(kSignature.data(), kSignature.size(), cannot_write_);
  io::sync_folder(path.parent_path());
}

void ResultFileWriter::append(const proto::Record& record, std::span<const proto::Bytes> frames) {
  const std::string header = proto::write_header(proto::kResultFile, record, frames);
  std::vector<std::uint64_t> sizes{1 + frames.size(), header.size()};
  for (const proto::Bytes frame : frames) sizes.push_back(frame.size());
  file_.write(sizes.data(), proto::bytes_of(sizes).size(), cannot_write_);
  file_.write(header.data(), header.size(), cannot_write_);
  for (const proto::Bytes frame : frames) file_.write(frame.data(), frame.size(), cannot_write_);
}

void ResultFileWriter::sync() { checked(::fdatasync(file_.number()), cannot_write_); }

ResultFileReader::ResultFileReader(const std::filesystem::path& path) : path_(path) {
  std::error_code error;
  size_ = std::filesystem::file_size(path, error);
  if (error) throw io::FileError(path, "cannot read: " + error.message());
  file_.open(path, std::ios::binary);
  if (!file_) throw io::FileError(path, "cannot read: " + std::generic_category().message(errno));
  std::string signature(kSignature.size(), '\0');
  file_.read(signature.data(), std::ssize(signature));
  if (signature != kSignature) throw io::FileError(path, "this is not a store's file");
  position_ = kSignature.size();
}

void ResultFileReader::seek(std::uint64_t position) {
  file_.seekg(static_cast<std::streamoff>(position));
  position_ = position;
}

const proto::Record& ResultFileReader::read() {
  const std::uint64_t start = position_;
  try {
    Column<std::uint64_t> sizes;
    read_array(sizes, 1);
    if (sizes[0] == 0 || sizes[0] > kMostFrames) throw proto::FormatError("a record's number of frames is damaged");
    read_array(sizes, sizes[0]);
    buffers_.resize(sizes.size());
    frames_.clear();
    for (std::size_t frame = 0; frame < sizes.size(); ++frame) {
      read_array(buffers_[frame], sizes[frame]);
      frames_.emplace_back(buffers_[frame]);
    }
    proto::read_header(proto::kResultFile, frames_[0], frames(), record_);
  } catch (const proto::FormatError& error) {
    throw io::FileError(path_, "at byte " + std::to_string(start) + ", " + error.what());
  }
  return record_;
}

template <class T>
void ResultFileReader::read_array(Column<T>& values, std::uint64_t count) {
  if (count > (size_ - position_) / sizeof(T)) throw proto::FormatError("a record reaches beyond the end of the file");
  values.clear();
  values.resize(count);
  file_.read(reinterpret_cast<char*>(values.data()), static_cast<std::streamsize>(count * sizeof(T)));
  if (!file_) throw proto::FormatError("a record cannot be read");
  position_ += count * sizeof(T);
}

}  // namespace fles::farm
