#pragma once

#include <filesystem>
#include <set>
#include <span>
#include <string>
#include <string_view>

// A command replaces only files that fles wrote, and never one of its inputs. Refusals throw FileError.
namespace fles::io {

/// The list of the files that a command has written into a folder, as they were then.
class OwnFiles {
 public:
  /// Reads the list, which is a file of that name in the folder.
  OwnFiles(const std::filesystem::path& folder, const char* list_name);

  [[nodiscard]] bool has_list() const { return has_list_; }
  /// Whether the file is there, and as it was written.
  [[nodiscard]] bool holds(const std::string& name) const;
  /// Enters those OutputFiles of these names that there are, before they are published. The earlier files stay in the
  /// list, so that it is right whenever the command is killed.
  void enter(std::span<const std::string> names, std::span<const std::string> earlier_names) const;

 private:
  std::filesystem::path folder_;
  std::filesystem::path list_;
  std::set<std::string> lines_;
  bool has_list_ = false;
};

/// Whether anything has that name, be it a broken link.
[[nodiscard]] bool is_taken(const std::filesystem::path& path);

/// Whether the first lines of a regular file have this text.
[[nodiscard]] bool begins_with_mark(const std::filesystem::path& path, std::string_view mark);

[[noreturn]] void refuse_foreign_file(const std::filesystem::path& path);

/// For a single output: refuses to replace a file that has content, unless that has the mark of such an output.
void check_replaceable(const std::filesystem::path& output, std::string_view mark);

/// Refuses an OutputFile whose name or temporary name is that of an input.
void check_spares(const std::filesystem::path& output, std::span<const std::string> inputs);

}  // namespace fles::io
