#pragma once

#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace fles::io {

/// A file that cannot be read, understood or written. `what()` is one line: "file:line: cause" or "file: cause".
class FileError : public std::runtime_error {
 public:
  FileError(const std::filesystem::path& file, const std::string& cause)
      : std::runtime_error(file.string() + ": " + cause) {}
  FileError(const std::filesystem::path& file, std::uint64_t line, const std::string& cause)
      : std::runtime_error(file.string() + ":" + std::to_string(line) + ": " + cause) {}
};

}  // namespace fles::io
