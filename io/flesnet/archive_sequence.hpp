#pragma once

#include <deque>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "io/files/file_error.hpp"
#include "io/flesnet/archive_reader.hpp"

namespace fles::io::flesnet {

/// What the archives of all inputs share.
struct ArchiveFindings {
  std::optional<bool> of_microslices;
  std::optional<FileError> first_damage;
  std::uint64_t damaged_files = 0;

  /// The other files still have whole records to give, so an error waits until this is called at the end.
  void throw_damage() const;
};

/// The records of one file, or of a sequence of files, as they are stored. A damaged file ends where its damage is.
class ArchiveSequence {
 public:
  /// Opens the first file. Throws FileError.
  ArchiveSequence(const std::string& input, ArchiveFindings& findings);

  /// As in ArchiveReader.
  [[nodiscard]] std::optional<RecordStart> peek();
  [[nodiscard]] const Timeslice* next();

 private:
  void open_next();
  void give_up_file(const FileError& error);

  ArchiveFindings& findings_;
  std::deque<std::filesystem::path> files_;  ///< Not yet opened.
  std::unique_ptr<ArchiveReader> reader_;
};

}  // namespace fles::io::flesnet
