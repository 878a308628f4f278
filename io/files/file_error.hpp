#pragma once

#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <system_error>

namespace fles::io {

/// A file that cannot be read, understood or written. `what()` is one line: "file:line: cause" or "file: cause".
class FileError : public std::runtime_error {
 public:
  /// From the message of another.
  explicit FileError(const std::string& message) : std::runtime_error(message) {}
  FileError(const std::filesystem::path& file, const std::string& cause)
      : std::runtime_error(file.string() + ": " + cause) {}
  FileError(const std::filesystem::path& file, std::uint64_t line, const std::string& cause)
      : std::runtime_error(file.string() + ":" + std::to_string(line) + ": " + cause) {}

  /// The failure of a system call, such as "file: cannot write: No space left on device".
  [[nodiscard]] static FileError from_errno(const std::filesystem::path& file, const char* action, int code = errno) {
    return {file, std::string("cannot ") + action + ": " + std::generic_category().message(code)};
  }
};

}  // namespace fles::io
