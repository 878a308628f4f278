#pragma once

#include <functional>
#include <string>
#include <vector>

namespace fles::fuzz {

/// A reader, as libFuzzer and the mutation test call it.
struct Target {
  std::string name;
  /// Reads the bytes to their end. It may throw FileError; anything else is a fault of the reader.
  std::function<void(const std::string&)> read;
  /// Valid inputs to start from.
  std::vector<std::string> seeds;
};

[[nodiscard]] std::vector<Target> make_targets();

}  // namespace fles::fuzz
