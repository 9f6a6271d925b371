#include "discover/resources.hpp"

#include <gmock/gmock.h>

#include "discover/mounts.hpp"

namespace gpuvet::resources_tests {
namespace {

class HostOfFiles final : public driver::Host {
 public:
  explicit HostOfFiles(std::map<std::string, std::string> files) : files_(std::move(files)) {}

  std::optional<std::string> read(const std::string& path) override {
    return files_.contains(path) ? std::optional(files_.at(path)) : std::nullopt;
  }
  std::vector<std::string> list(const std::string&) override { return {}; }
  std::optional<std::string> resolve(const std::string&) override { return std::nullopt; }
  std::optional<std::string> environment(const std::string&) override { return std::nullopt; }
  bool bind_to_cpus(const std::vector<int>&) override { return false; }
  Seconds now() override { return {}; }
  bool wait_until(const std::function<bool()>&, Seconds) override { return false; }
  void run_together(std::span<const std::function<void()>>) override {}

 private:
  std::map<std::string, std::string> files_;
};

TEST(HostResources, AContainerOfVersion1FindsItsLimitsAtTheTop) {
  HostOfFiles host(
      {{"/proc/self/cgroup", "4:memory:/docker/a:b\n3:cpu,cpuacct:/docker/a:b\n2:cpuset:/\n"},
       {"/proc/meminfo", "MemTotal: 67108864 kB\n"},
       {"/sys/devices/system/cpu/online", "0-63\n"},
       {"/sys/fs/cgroup/cpuset/cpuset.effective_cpus", "0-7\n"},
       {"/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "250000\n"},
       {"/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"},
       {"/sys/fs/cgroup/cpu/cpu.stat", "nr_periods 9\nnr_throttled 4\n"},
       {"/sys/fs/cgroup/memory/memory.limit_in_bytes", "8589934592\n"},
       {"/sys/fs/cgroup/memory/memory.oom_control", "oom_kill_disable 0\noom_kill 3\n"}});
  const HostResources found = discover::host_resources(host, {});
  EXPECT_EQ(std::pair(found.cpus, found.all_cpus),
            std::pair(std::optional(2.5), std::optional(64)));
  EXPECT_EQ(found.memory, gib(8));
  EXPECT_EQ(found.oom_kills, 3U);
  EXPECT_EQ(discover::cpu_demand(host).throttled_periods, 4U);
}

TEST(HostResources, OnlyAWritableFileSystemThatTurnedReadOnlyIsRemounted) {
  HostOfFiles host(std::map<std::string, std::string>{
      {"/proc/self/mountinfo",
       "1 0 7:0 / /snap rw - squashfs /dev/loop0 ro\n"
       "2 0 8:1 / /models ro - ext4 /dev/sda1 ro\n"
       "3 0 8:2 / / rw - ext4 /dev/sda2 rw,errors=remount-ro\n"
       "4 0 8:3 / /my\\040data rw shared:2 - ext4 /dev/sda3 rw,emergency_ro\n"
       "5 0 8:3 /sub /bound rw - ext4 /dev/sda3 rw,emergency_ro\n"}});
  const std::vector<Mount> mounts = discover::MountSurvey(host).finish();
  ASSERT_EQ(mounts.size(), 3U);
  EXPECT_EQ(mounts.back().path, "/my data");
  EXPECT_EQ(mounts.back().state, MountState::remounted_read_only);
}

}  // namespace
}  // namespace gpuvet::resources_tests
