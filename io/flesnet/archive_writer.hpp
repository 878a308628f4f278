#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "io/files/output_file.hpp"
#include "io/flesnet/archive_fields.hpp"
#include "io/flesnet/records.hpp"

struct ZSTD_CCtx_s;  // NOLINT(readability-identifier-naming)

namespace fles::io::flesnet {

struct ArchiveForm {
  bool zstd = false;
  /// The form of 2015 to 2023, which CbmRoot of 2025 still needs. It has no compression, start time, duration or flags.
  bool legacy = false;
};

/// What flesnet's publisher sends; in the legacy form if the timeslice has no duration.
[[nodiscard]] std::string message_of(const Timeslice& timeslice);

/// Writes a .tsa file. It names no date, host or user, so the same timeslices give the same bytes.
/// Failures throw FileError.
class ArchiveWriter {
 public:
  ArchiveWriter(const std::filesystem::path& path, ArchiveForm form);

  [[nodiscard]] const std::filesystem::path& path() const { return file_.path(); }

  void write(const Timeslice& timeslice);
  /// Ends the file, and puts it on the disk.
  void sync();
  /// Gives it its name. Without this, it is removed.
  void publish() { file_.publish(); }

 private:
  void emit(bool last);

  RecordEncoder encoder_;
  OutputFile file_;
  std::shared_ptr<ZSTD_CCtx_s> packer_;
  std::string plain_;
};

}  // namespace fles::io::flesnet
