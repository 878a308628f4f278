#pragma once

#include <filesystem>

#include "services/runtime/descriptor.hpp"

namespace fles::farm {

/// A folder of this user alone that lasts as long as the object. Those of killed processes are removed by the next.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  Descriptor lock_;
};

}  // namespace fles::farm
