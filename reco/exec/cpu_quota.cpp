#include "reco/exec/cpu_quota.hpp"

#include <tbb/info.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>

namespace fles {
namespace {

/// Version 2 has "max" for no limit, and version 1 has -1.
std::optional<int> quota_in(const std::filesystem::path& group) {
  constexpr double kMostCpus = 1e6;
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min(std::ceil(quota / period), kMostCpus));
}

}  // namespace

std::optional<int> cpu_quota(const std::filesystem::path& root) {
  std::optional<int> least;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string number, controllers, path;
       std::getline(std::getline(std::getline(groups, number, ':'), controllers, ':'), path);) {
    if (!controllers.empty() && (',' + controllers + ',').find(",cpu,") == std::string::npos) continue;
    // Every group above it counts too. A container sees its own as the top one.
    std::filesystem::path group = root / "sys/fs/cgroup" / controllers;
    for (const std::filesystem::path& part : std::filesystem::path(path)) {
      group /= part.relative_path();
      if (const std::optional<int> quota = quota_in(group)) least = std::min(least.value_or(*quota), *quota);
    }
  }
  return least;
}

int default_threads() {
  static const std::optional<int> quota = cpu_quota();
  const int cpus = tbb::info::default_concurrency();
  return std::min(cpus, quota.value_or(cpus));
}

}  // namespace fles
