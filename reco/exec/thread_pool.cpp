#include "reco/exec/thread_pool.hpp"

#include <sched.h>
#include <tbb/info.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <exception>
#include <tuple>

#include "reco/exec/cpu_quota.hpp"

namespace fles {
namespace {

constexpr int kMostThreads = 4096;

/// For up to 8192 CPUs, which is as many as Linux knows.
using CpuMask = std::array<cpu_set_t, 8>;
constexpr int kMostCpus = 8 * sizeof(CpuMask);

/// Keeps this thread on some CPUs for a while. TBB's threads move between arenas, and the caller's is only borrowed.
class Pin {
 public:
  explicit Pin(const std::vector<int>& cpus) {
    if (cpus.empty() || ::sched_getaffinity(0, sizeof before_, before_.data()) != 0) return;
    CpuMask mask{};
    for (const int cpu : cpus) CPU_SET_S(cpu, sizeof mask, mask.data());
    // It fails if those CPUs have been taken from the process since. The work is still as right.
    pinned_ =
        !CPU_EQUAL_S(sizeof mask, mask.data(), before_.data()) && ::sched_setaffinity(0, sizeof mask, mask.data()) == 0;
  }
  ~Pin() {
    if (pinned_) ::sched_setaffinity(0, sizeof before_, before_.data());
  }
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;

 private:
  CpuMask before_{};
  bool pinned_ = false;
};

struct PoolGroup : CpuGroup {
  /// The caller is one of the first group's threads.
  PoolGroup(const CpuGroup& group, bool is_first) : CpuGroup(group), arena(group.threads, is_first ? 1 : 0) {}

  tbb::task_arena arena;
  std::vector<std::size_t> slots;
};

std::vector<CpuGroup> groups_of(const Resources& resources) {
  const int threads = std::min(thread_count(resources), tbb::info::default_concurrency());
  if (!resources.pin || resources.groups.empty()) return {{{}, threads}};
  const auto is_cpu = [](int cpu) { return cpu >= 0 && cpu < kMostCpus; };
  for (const CpuGroup& group : resources.groups) {
    if (group.threads < 1 || group.threads > std::ssize(group.cpus) || !std::ranges::all_of(group.cpus, is_cpu)) {
      throw std::invalid_argument("a group needs at least one thread, and a CPU for each");
    }
  }
  return resources.groups;
}

/// Each slot goes to a group with room, near its GPU if that can be, and otherwise to the emptiest.
std::deque<PoolGroup> groups_with_slots(const Resources& resources, std::span<const int> gpu_of_slot) {
  std::deque<PoolGroup> groups;
  for (const CpuGroup& group : groups_of(resources)) groups.emplace_back(group, groups.empty());
  for (std::size_t slot = 0; slot < gpu_of_slot.size(); ++slot) {
    const auto cost = [gpu = gpu_of_slot[slot]](const PoolGroup& group) {
      const double load = static_cast<double>(group.slots.size()) / group.threads;
      return std::tuple(load >= 1, std::ranges::count(group.gpus, gpu) == 0, load);
    };
    std::ranges::min_element(groups, {}, cost)->slots.push_back(slot);
  }
  return groups;
}

std::vector<int> a_slot_for_each_thread(const Resources& resources) {
  std::vector<int> slots;
  for (const CpuGroup& group : groups_of(resources)) slots.insert(slots.end(), group.threads, kNoGpu);
  return slots;
}

}  // namespace

int thread_count(const Resources& resources) {
  if (resources.threads < 0 || resources.threads > kMostThreads) {
    throw std::invalid_argument("threads: " + std::to_string(resources.threads) + " is not between 0 and " +
                                std::to_string(kMostThreads));
  }
  int in_groups = 0;
  for (const CpuGroup& group : resources.groups) in_groups += std::clamp(group.threads, 1, kMostThreads);
  if (in_groups > 0) return in_groups;
  return resources.threads > 0 ? resources.threads : default_threads();
}

struct ThreadPool::Groups {
  std::deque<PoolGroup> all;
  std::size_t slots = 0;
};

std::vector<std::jthread> start_slot_threads(const Resources& resources, std::span<const int> gpu_of_slot,
                                             const std::function<void(const std::stop_token&, std::size_t)>& work) {
  std::vector<std::jthread> threads;
  for (const PoolGroup& group : groups_with_slots(resources, gpu_of_slot)) {
    for (const std::size_t slot : group.slots) {
      threads.emplace_back([work, slot, cpus = group.cpus](const std::stop_token& stop) {
        const Pin pin(cpus);
        work(stop, slot);
      });
    }
  }
  return threads;
}

ThreadPool::ThreadPool(const Resources& resources) : ThreadPool(resources, a_slot_for_each_thread(resources)) {}

ThreadPool::ThreadPool(const Resources& resources, std::span<const int> gpu_of_slot)
    : groups_(std::make_unique<Groups>(Groups{groups_with_slots(resources, gpu_of_slot), gpu_of_slot.size()})) {}

ThreadPool::~ThreadPool() = default;

std::size_t ThreadPool::size() const { return groups_->slots; }

void ThreadPool::on_each_slot(const std::function<void(std::size_t)>& work) {
  std::deque<PoolGroup>& groups = groups_->all;
  std::vector<std::exception_ptr> errors(size());
  const auto take = [&](const PoolGroup& group, std::size_t slot) {
    try {
      const Pin pin(group.cpus);
      work(slot);
    } catch (...) {
      errors[slot] = std::current_exception();
    }
  };
  std::deque<tbb::task_group> tasks(groups.size());
  for (std::size_t index = groups.size(); index-- > 0;) {
    const PoolGroup& group = groups[index];
    groups[index].arena.execute([&] {
      for (const std::size_t slot : group.slots) tasks[index].run([&take, &group, slot] { take(group, slot); });
    });
  }
  for (std::size_t index = 0; index < groups.size(); ++index) groups[index].arena.execute([&] { tasks[index].wait(); });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

void ThreadPool::for_each(std::size_t items, const std::function<void(std::size_t, std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  on_each_slot([&](std::size_t slot) {
    try {
      for (std::size_t item = next++; item < items; item = next++) work(item, slot);
    } catch (...) {
      next = items;
      throw;
    }
  });
}

void ThreadPool::execute(const std::function<void()>& work) { groups_->all.front().arena.execute(work); }

}  // namespace fles
