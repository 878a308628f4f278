#pragma once

#include <filesystem>
#include <future>
#include <string_view>

namespace fles::io {

[[nodiscard]] inline std::filesystem::path partial_name_of(const std::filesystem::path& path) {
  return path.string() + ".partial";
}

/// A file that is written as "NAME.partial" and gets its name only when it is whole. Without publish() it is
/// removed again. Failures throw FileError; so does a second writer of the same file.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Writes at once, without a buffer.
  void write(std::string_view bytes);
  /// Waits until everything is on the disk. Some file systems report a lack of space only here.
  void sync();
  /// Gives the file its name, in place of any earlier file.
  void publish();

 private:
  void end_early_sync();

  std::filesystem::path path_;
  std::filesystem::path partial_;
  int descriptor_;
  bool published_ = false;
  std::size_t unsynced_bytes_ = 0;
  std::future<int> early_sync_;
};

/// Waits until the names in a folder are on the disk.
void sync_folder(const std::filesystem::path& folder);

}  // namespace fles::io
