#pragma once

#include <filesystem>
#include <vector>

#include "services/transport/link.hpp"

namespace fles::farm {

/// The table [access], with the keys that it names. docs/how-to/secure-a-farm.md explains it.
struct Access {
  Link control{.name = "control"};  ///< Every link of the scheduler.
  Link bulk{.name = "bulk"};        ///< Those that carry hits, digis and results.
  std::filesystem::path key{};
  std::filesystem::path farm_key{};
  std::vector<std::filesystem::path> allowed{};
  std::vector<std::filesystem::path> watchers{};
};

}  // namespace fles::farm
