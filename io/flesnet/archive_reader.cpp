#include "io/flesnet/archive_reader.hpp"

#include <array>
#include <utility>

#include "io/files/file_error.hpp"
#include "io/flesnet/components.hpp"

namespace fles::io::flesnet {
namespace {

using std::to_string;

constexpr std::uint32_t kNewestArchiveDescriptor = 2;
constexpr std::uint64_t kMostMicroslices = std::uint64_t{1} << 24;  // Of a component.
constexpr std::size_t kTagBytes = 5;

bool is_plain_file(const std::filesystem::path& path) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return false;
  std::string head(kSignature.size(), '\0');
  const std::unique_ptr<Seekable> file = open_seekable(path);
  if (file->size() >= head.size()) file->read_at(0, head);
  return head == kSignature;
}

Kind kind_numbered(std::int32_t number) {
  if (number == 0) return Kind::kTimeslices;
  if (number == 1) return Kind::kMicroslices;
  const std::string content = number == 2   ? "CbmRoot's reconstruction results"
                              : number == 3 ? "CbmRoot's QA data"
                                            : "the unknown kind " + to_string(number);
  throw Damage("the archive holds " + content + "; only timeslices and microslices can be read");
}

}  // namespace

ArchiveReader::ArchiveReader(const std::filesystem::path& path, Payloads payloads)
    : name_(path),
      stream_(payloads == Payloads::kLeaveInFile && is_plain_file(path) ? ByteStream(open_seekable(path))
                                                                        : ByteStream(InputFile::open(path))),
      max_record_bytes_(kMaxRecordBytes) {
  read_head();
}

ArchiveReader::ArchiveReader(std::unique_ptr<InputFile> input, std::filesystem::path name,
                             std::uint64_t max_record_bytes)
    : name_(std::move(name)), stream_(std::move(input)), max_record_bytes_(max_record_bytes) {
  read_head();
}

void ArchiveReader::read_head() {
  try {
    info_.boost_version = read_stream_header(stream_);
    read_archive_descriptor();
  } catch (const Damage& damage) {
    throw FileError(name_, damage.what());
  }
}

void ArchiveReader::read_archive_descriptor() {
  const std::uint32_t version =
      read_tag(stream_, info_.archive_version, "archive descriptor", kNewestArchiveDescriptor);
  if (version >= 1) info_.kind = kind_numbered(stream_.get<std::int32_t>());
  const std::int32_t compression = version >= 2 ? stream_.get<std::int32_t>() : 0;
  if (compression != 0 && compression != 1) throw Damage("compression " + to_string(compression) + " is unknown");

  // A message has no descriptor. Its second tag lies where version 0 has the date, and is no date after 1970.
  std::array<char, sizeof(std::int64_t)> created{};
  stream_.read(std::span(created).first(kTagBytes));
  const auto tag = std::bit_cast<std::uint64_t>(created);
  if (version == 0 && tag != 0 && (tag & ~0xFF00ULL) == 0) {
    info_.kind = Kind::kMessage;
    record_version_ = std::exchange(info_.archive_version, std::nullopt);
    info_.timeslice_version = known_version(tag >> 8, "timeslice descriptor", kNewestTimesliceDescriptor);
    return;
  }
  stream_.read(std::span(created).subspan(kTagBytes));
  info_.created = std::bit_cast<std::int64_t>(created);
  info_.host = read_name(stream_);
  info_.user = read_name(stream_);
  info_.zstd = compression == 1;
  if (info_.zstd) stream_.start_zstd();
}

std::optional<std::uint64_t> ArchiveReader::next_index() {
  advance_to(Progress::kIndexRead);
  return progress_ == Progress::kBetweenRecords ? std::nullopt : std::optional(timeslice_.index);
}

std::optional<std::int64_t> ArchiveReader::next_start_ns() const {
  return timeslice_.duration == 0 ? std::nullopt : std::optional(as_time(timeslice_.start_time));
}

const Timeslice* ArchiveReader::next() {
  advance_to(Progress::kRecordRead);
  if (std::exchange(progress_, Progress::kBetweenRecords) == Progress::kBetweenRecords) return nullptr;
  ++records_;
  return &timeslice_;
}

void ArchiveReader::advance_to(Progress goal) {
  try {
    if (progress_ == Progress::kBetweenRecords) {
      record_start_ = stream_.position();
      const bool message_awaited = info_.kind == Kind::kMessage && records_ == 0;
      if (!message_awaited && stream_.at_end()) return;
      if (info_.kind == Kind::kMessage && !message_awaited) throw Damage("a message goes on behind its timeslice");
      start_record();
      info_.kind == Kind::kMicroslices ? read_microslice() : read_timeslice_descriptor();
    }
    // Version 0 has its index only in the components.
    if (progress_ == Progress::kIndexRead && (goal == Progress::kRecordRead || info_.timeslice_version == 0)) {
      read_components();
    }
  } catch (const Damage& damage) {
    throw FileError(name_, "after " + to_string(records_) + (records_ == 1 ? " whole record" : " whole records") +
                               " (" + to_string(record_start_) + (info_.zstd ? " bytes unpacked), " : " bytes), ") +
                               damage.what());
  }
}

void ArchiveReader::start_record() {
  timeslice_ = {};
  // A copy of the last record may still need its blocks.
  if (blocks_.use_count() != 1) blocks_ = std::make_shared<std::vector<char>>();
  blocks_->clear();
  timeslice_.owners = {blocks_, stream_.file()};
  timeslice_.omits_pauses = info_.host == kOwnHost;
  timeslice_.omits_empty_components = info_.host == kOwnHost && info_.user == kOwnHost;
}

void ArchiveReader::read_microslice() {
  read_tag(stream_, record_version_, "microslice", 0);
  read_tag(stream_, microslice_version_, "microslice descriptor", 0);
  const auto descriptor = stream_.get<MicrosliceDescriptor>();
  if (read_block() == descriptor.size && has_valid_header(descriptor)) {
    timeslice_.index = descriptor.idx;
    timeslice_.components.push_back({.microslices = {{descriptor, {blocks_->data(), blocks_->size()}}}});
  } else {
    timeslice_.components_dropped = 1;
  }
  progress_ = Progress::kRecordRead;
}

void ArchiveReader::read_timeslice_descriptor() {
  read_tag(stream_, record_version_, "timeslice", 0);
  listed_components_ = read_timeslice_fields(stream_, info_.timeslice_version, timeslice_);
  progress_ = Progress::kIndexRead;
}

/// Returns the version of the list's elements.
std::uint32_t ArchiveReader::read_list_head(TypeVersion& version, const char* type) {
  read_tag(stream_, version, type, 0);
  if (const auto count = stream_.get<std::uint64_t>(); count != listed_components_) {
    throw Damage("a timeslice of " + to_string(listed_components_) + " components has a " + type + " of " +
                 to_string(count));
  }
  return stream_.get<std::uint32_t>();
}

void ArchiveReader::read_components() {
  known_version(read_list_head(block_list_version_, "block list"), "component block", 0);
  const Seekable* const file = stream_.file().get();
  std::vector<Block> blocks;
  for (std::uint64_t bytes = 0; blocks.size() < listed_components_; bytes += blocks.back().size) {
    blocks.push_back(file != nullptr ? pass_block(bytes) : Block{bytes, read_block()});
  }

  known_version(read_list_head(component_list_version_, "component list"), "component descriptor",
                kNewestComponentDescriptor);
  std::string descriptors;
  for (Block& block : blocks) {
    const auto [index, size, count, flags] = read_component_descriptor(stream_, info_.component_version);
    if (info_.timeslice_version == 0 && timeslice_.components.empty()) timeslice_.index = index;
    if (file != nullptr) {
      const bool is_possible = count <= std::min(kMostMicroslices, block.size / sizeof(MicrosliceDescriptor));
      descriptors.resize(is_possible ? count * sizeof(MicrosliceDescriptor) : 0);
      file->read_at(block.position, descriptors);
    }
    block.bytes = file != nullptr ? std::string_view(descriptors)
                                  : std::string_view(blocks_->data() + block.position, block.size);
    auto microslices = split_block(block, count);
    if (microslices && size == block.size) {
      for (Microslice& microslice : *microslices) microslice.file = file;
      timeslice_.components.push_back({flags, std::move(*microslices)});
    } else {
      ++timeslice_.components_dropped;
    }
  }
  drop_stale_components(timeslice_);
  progress_ = Progress::kRecordRead;
}

Block ArchiveReader::pass_block(std::uint64_t bytes_before) {
  const auto size = within_limit(stream_.get<std::uint64_t>(), "bytes for a block", max_record_bytes_);
  within_limit(bytes_before + size, "bytes for a record", max_record_bytes_);
  stream_.skip(size);
  return {stream_.position() - size, size};
}

/// Appends a block to blocks_ and returns its size.
std::uint64_t ArchiveReader::read_block() {
  const auto size = within_limit(stream_.get<std::uint64_t>(), "bytes for a block", max_record_bytes_);
  within_limit(blocks_->size() + size, "bytes for a record", max_record_bytes_);
  stream_.append_to(*blocks_, size);
  return size;
}

}  // namespace fles::io::flesnet
