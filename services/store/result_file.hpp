#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>
#include <vector>

#include "proto/bytes.hpp"
#include "proto/results.pb.h"
#include "reco/data/column.hpp"
#include "services/transport/descriptor.hpp"

// A store's file is the 8 bytes "FLESRES\n" and then records, each of them
//
//   uint64 number of frames | uint64 size of each frame | the frames
//
// The first frame is a header as proto/header.hpp describes it, which holds a proto::Record.
namespace fles::farm {

[[nodiscard]] std::filesystem::path result_file_path(const std::filesystem::path& folder, std::uint32_t store);

class ResultFileWriter {
 public:
  /// Replaces an earlier file, unless another process is writing that. Creates the folder if it is missing.
  explicit ResultFileWriter(const std::filesystem::path& path);

  void append(const proto::Record& record, std::span<const proto::Bytes> frames = {});
  /// Returns when all records are on the disk.
  void sync();

 private:
  std::string cannot_write_;
  Descriptor file_;
};

/// Throws FileError for a file that is damaged, cut short or of another version.
class ResultFileReader {
 public:
  explicit ResultFileReader(const std::filesystem::path& path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] bool at_end() const { return position_ == size_; }
  [[nodiscard]] std::uint64_t position() const { return position_; }
  /// To an earlier position().
  void seek(std::uint64_t position);

  /// Reads the record at position() and moves on. The record and its frames last until the next call.
  const proto::Record& read();
  [[nodiscard]] std::span<const proto::Bytes> frames() const { return std::span(frames_).subspan(1); }

 private:
  template <class T>
  void read_array(Column<T>& values, std::uint64_t count);

  std::filesystem::path path_;
  std::ifstream file_;
  std::uint64_t size_ = 0;
  std::uint64_t position_ = 0;
  std::vector<Column<std::byte>> buffers_;
  proto::Frames frames_;
  proto::Record record_;
};

}  // namespace fles::farm
