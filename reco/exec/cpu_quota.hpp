#pragma once

#include <filesystem>
#include <optional>

namespace fles {

/// The CPUs whose time this process's control groups allow it, rounded up, if they have a limit. It reads both versions
/// of cgroups, under `root`.
[[nodiscard]] std::optional<int> cpu_quota(const std::filesystem::path& root = "/");

/// The CPUs that this process may run on, or fewer if its quota is less.
[[nodiscard]] int default_threads();

}  // namespace fles
