#include "reco/exec/cpu_quota.hpp"

#include <gtest/gtest.h>

#include "tests/io/fixtures.hpp"

namespace fles {
namespace {

std::optional<int> quota_with(const std::vector<std::pair<std::string, std::string>>& files) {
  const io::test::Scratch root;
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    root.write(name, text);
  }
  return cpu_quota(root / "");
}

TEST(CpuQuota, IsTheLeastOfTheGroupAndThoseAboveIt) {
  const std::pair<std::string, std::string> group{"proc/self/cgroup", "0::/jobs/one\n"};
  EXPECT_EQ(quota_with({}), std::nullopt);
  EXPECT_EQ(quota_with({group, {"sys/fs/cgroup/jobs/one/cpu.max", "max 100000\n"}}), std::nullopt);
  EXPECT_EQ(quota_with({group,
                        {"sys/fs/cgroup/jobs/one/cpu.max", "800000 100000\n"},
                        {"sys/fs/cgroup/jobs/cpu.max", "250000 100000\n"}}),
            3);
  EXPECT_EQ(quota_with({group, {"sys/fs/cgroup/cpu.max", "50000 100000\n"}}), 1);
}

TEST(CpuQuota, IsReadFromTheFirstVersionOfGroupsToo) {
  const auto with = [](const std::string& quota) {
    return quota_with({{"proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/job\n"},
                       {"sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", quota},
                       {"sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us", "100000\n"}});
  };
  EXPECT_EQ(with("400000\n"), 4);
  EXPECT_EQ(with("-1\n"), std::nullopt);
}

}  // namespace
}  // namespace fles
