#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/flesnet/archive_fields.hpp"
#include "io/flesnet/byte_stream.hpp"
#include "io/flesnet/components.hpp"
#include "io/flesnet/records.hpp"

namespace fles::io::flesnet {

/// What the archives of fles give as their origin. Those whose user is kOwnHost too leave out empty components.
inline constexpr std::string_view kOwnHost = "fles";
inline constexpr std::string_view kOwnUser = "simulator";

enum class Kind { kTimeslices, kMicroslices, kMessage };

struct ArchiveInfo {
  Kind kind = Kind::kTimeslices;
  bool zstd = false;
  std::int64_t created = 0;  ///< Unix time in seconds.
  std::string host{};
  std::string user{};
  std::uint16_t boost_version = 0;
  // The versions of the descriptors, each from where it first occurs.
  std::optional<std::uint32_t> archive_version{};
  std::optional<std::uint32_t> timeslice_version{};
  std::optional<std::uint32_t> component_version{};
};

/// Reads a .tsa file, a .msa file or one message of a publisher, whichever the bytes are. A record of a .msa file
/// comes as a timeslice of one microslice, whose index is that microslice's `idx`. Bad components are dropped and
/// counted. Any other fault throws FileError, after which the reader must not be used.
class ArchiveReader {
 public:
  /// What becomes of the payloads of timeslices in a plain, regular file.
  enum class Payloads { kRead, kLeaveInFile };

  explicit ArchiveReader(const std::filesystem::path& path, Payloads payloads = Payloads::kRead);
  /// `name` is for messages.
  ArchiveReader(std::unique_ptr<InputFile> input, std::filesystem::path name,
                std::uint64_t max_record_bytes = kMaxRecordBytes);

  [[nodiscard]] const ArchiveInfo& info() const { return info_; }
  /// The records that were given.
  [[nodiscard]] std::uint64_t records() const { return records_; }

  /// The index of the next record, or nothing at the end. As a rule, it reads only the record's first bytes.
  [[nodiscard]] std::optional<std::uint64_t> next_index();
  /// After next_index(), the start of that record's core, if its form states one.
  [[nodiscard]] std::optional<std::int64_t> next_start_ns() const;
  /// The next record, or null at the end. It lasts until the next call of either function.
  [[nodiscard]] const Timeslice* next();

 private:
  enum class Progress { kBetweenRecords, kIndexRead, kRecordRead };

  void read_head();
  void read_archive_descriptor();
  void advance_to(Progress goal);
  void start_record();
  void read_microslice();
  void read_timeslice_descriptor();
  std::uint32_t read_list_head(TypeVersion& version, const char* type);
  void read_components();
  std::uint64_t read_block();
  [[nodiscard]] Block pass_block(std::uint64_t bytes_before);

  std::filesystem::path name_;
  ByteStream stream_;
  std::uint64_t max_record_bytes_;
  ArchiveInfo info_;
  TypeVersion record_version_, microslice_version_, block_list_version_, component_list_version_;
  Progress progress_ = Progress::kBetweenRecords;
  std::uint64_t records_ = 0;
  std::uint64_t record_start_ = 0;
  std::uint32_t listed_components_ = 0;
  std::shared_ptr<std::vector<char>> blocks_;
  Timeslice timeslice_;
};

}  // namespace fles::io::flesnet
