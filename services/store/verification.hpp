#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace fles::farm {

/// How one file compares with its manifest.
struct Verified {
  enum class State { kGood, kOpen, kBad };

  std::filesystem::path file;
  State state;
  std::string text;  ///< Its size and checksums, or what is wrong.
};

/// Of a folder or a manifest it checks every listed file, and of a store's file only that. Throws FileError if there
/// is no manifest to go by.
void verify_files(const std::filesystem::path& path, const std::function<void(const Verified&)>& report);

}  // namespace fles::farm
