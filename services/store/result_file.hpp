#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>

#include "io/files/tape_checksums.hpp"
#include "proto/bytes.hpp"
#include "proto/results.pb.h"
#include "reco/data/column.hpp"
#include "services/runtime/descriptor.hpp"
#include "services/store/packing.hpp"

// A store's file: a signature, a version, and then records that are only ever appended. Each is a proto::Record with
// raw frames. docs/reference/store-files.md has the layout. Failures throw FileError.
//
// A crash can leave a torn tail: the beginning of a record, perhaps followed by zeros. It was never acknowledged, so
// the file counts as ending ahead of it. Anything else that fails a checksum is damage.
namespace fles::farm {

inline constexpr std::uint64_t kResultFileVersion = 3;

struct RecordHead;
using RecordVisitor = std::function<void(const proto::Record&)>;

/// Both constructors create the folder if it is missing, and refuse a file that another process is writing.
class ResultFileWriter {
 public:
  /// Replaces an earlier file.
  explicit ResultFileWriter(const std::filesystem::path& path);
  /// Goes on with an earlier file, if there is one. Shows its records to `visit`, cuts a torn tail, and makes the rest
  /// durable. If it throws, or `visit` does, the file is unchanged.
  ResultFileWriter(const std::filesystem::path& path, const RecordVisitor& visit);

  /// If it throws, the file is as it was, and the call may be repeated.
  void append(const proto::Record& record, std::span<const proto::Bytes> frames = {});
  /// Returns when all records are on the disk. If it throws, those since the last sync() are gone.
  void sync();

  [[nodiscard]] std::uint64_t size() const { return written_.bytes; }
  /// Of the whole file.
  [[nodiscard]] const io::TapeChecksums& checksums() const { return written_; }
  /// Of the torn tail that was cut.
  [[nodiscard]] std::uint64_t torn_bytes() const { return torn_bytes_; }

 private:
  void begin();
  void write(proto::Bytes bytes);
  [[noreturn]] void give_up_behind(io::TapeChecksums kept);
  void cut_remains();

  std::filesystem::path path_;
  Descriptor file_;
  io::TapeChecksums written_;
  io::TapeChecksums durable_;
  std::uint64_t torn_bytes_ = 0;
  bool has_remains_ = true;  ///< Whether anything may lie beyond what is written.
  FramePacker packer_;
  Column<std::byte> buffer_;
};

/// Reads all versions, a record at a time, as far as the file reached when it was opened or last measured.
class ResultFileReader {
 public:
  explicit ResultFileReader(const std::filesystem::path& path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::uint64_t version() const { return version_; }
  /// True unless a whole record follows.
  [[nodiscard]] bool at_end() const;
  /// At the end, the size of the torn tail.
  [[nodiscard]] std::uint64_t bytes_left() const { return size_ - position_; }
  [[nodiscard]] std::uint64_t position() const { return position_; }
  /// To an earlier position().
  void seek(std::uint64_t position) { position_ = position; }
  /// Takes in what has been appended.
  void measure();

  /// Checks the record at position() and moves on. The record and its frames last until the next call.
  const proto::Record& read();
  /// They are unpacked only if they are asked for. A record of an earlier version then gets their names.
  [[nodiscard]] std::span<const proto::Bytes> frames();

 private:
  [[nodiscard]] std::optional<RecordHead> whole_head() const;
  void read_version_1();
  void read_version_2();
  void read_at(std::uint64_t position, std::span<std::byte> bytes) const;
  [[nodiscard]] proto::Bytes take(std::uint64_t bytes);
  [[nodiscard]] std::uint64_t end_of_data() const;
  [[noreturn]] void fail(std::uint64_t position, const std::string& cause) const;

  std::filesystem::path path_;
  Descriptor file_;
  std::uint64_t version_ = 0;
  std::uint64_t size_ = 0;
  std::uint64_t data_end_ = 0;  ///< Only zeros follow.
  std::uint64_t record_start_ = 0;
  std::uint64_t position_ = 0;
  Column<std::byte> buffer_;
  FrameUnpacker unpacker_;
  std::optional<proto::Bytes> packed_;
  proto::Frames frames_;
  proto::Record record_;
};

/// Shows every whole record to `visit`, without unpacking any frames.
void scan_result_file(const std::filesystem::path& path, const RecordVisitor& visit);

}  // namespace fles::farm
