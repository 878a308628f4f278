#include "services/runtime/placement.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <tuple>
#include <utility>

namespace fles::scheduler {
namespace {

/// What a process has of one node.
struct Part {
  int node = 0;
  int cores = 0;
  std::vector<int> cpus{};
};
using Share = std::vector<Part>;

enum Distance { kSameNode, kSameSocket, kFar };

bool has(const std::vector<int>& numbers, int number) { return std::ranges::count(numbers, number) > 0; }

/// Consecutive cores, so that a share spans as few nodes as it can.
std::vector<Share> share_cores(const Host& host, int processes) {
  std::vector<std::pair<int, const std::vector<int>*>> cores;
  for (int node = 0; node < std::ssize(host.nodes); ++node) {
    for (const std::vector<int>& core : host.nodes[node].cores) cores.emplace_back(node, &core);
  }
  std::vector<Share> shares(processes);
  for (std::size_t process = 0; process < shares.size(); ++process) {
    Share& share = shares[process];
    const auto border = [&](std::size_t index) { return index * cores.size() / shares.size(); };
    for (std::size_t core = border(process); core < border(process + 1); ++core) {
      const auto [node, cpus] = cores[core];
      if (share.empty() || share.back().node != node) share.push_back({node});
      ++share.back().cores;
      share.back().cpus.insert(share.back().cpus.end(), cpus->begin(), cpus->end());
    }
  }
  return shares;
}

Distance distance(const Host& host, const Part& part, const Host::Gpu& gpu) {
  if (has(gpu.nodes, part.node)) return kSameNode;
  return has(gpu.sockets, host.nodes[part.node].socket) ? kSameSocket : kFar;
}

Distance distance(const Host& host, const Share& share, const Host::Gpu& gpu) {
  Distance least = kFar;
  for (const Part& part : share) least = std::min(least, distance(host, part, gpu));
  return least;
}

/// The indices of each process's GPUs. Nearness comes first, and then an even load.
std::vector<std::vector<std::size_t>> share_gpus(const Host& host, const std::vector<Share>& shares) {
  const auto best = [](std::size_t count, const auto& cost) {
    std::size_t found = 0;
    for (std::size_t index = 1; index < count; ++index) found = cost(index) < cost(found) ? index : found;
    return found;
  };
  std::vector<std::vector<std::size_t>> taken(shares.size());
  const auto far = [&](std::size_t process, std::size_t gpu) {
    return distance(host, shares[process], host.gpus[gpu]);
  };
  for (std::size_t gpu = 0; gpu < host.gpus.size(); ++gpu) {
    const auto cost = [&](std::size_t process) { return std::pair(far(process, gpu), taken[process].size()); };
    taken[best(shares.size(), cost)].push_back(gpu);
  }
  std::vector<int> guests(host.gpus.size());
  for (std::size_t process = 0; process < shares.size() && !host.gpus.empty(); ++process) {
    if (!taken[process].empty()) continue;
    const auto cost = [&](std::size_t gpu) { return std::pair(far(process, gpu), guests[gpu]); };
    ++guests[taken[process].emplace_back(best(host.gpus.size(), cost))];
  }
  return taken;
}

/// A group for each part, with the GPUs to which no other part is nearer.
std::vector<CpuGroup> groups_of(const Host& host, const Share& share, const std::vector<std::size_t>& gpus) {
  std::vector<CpuGroup> groups;
  for (const Part& part : share) {
    CpuGroup& group = groups.emplace_back(CpuGroup{part.cpus, 0});
    std::ranges::sort(group.cpus);
    for (const std::size_t index : gpus) {
      const Host::Gpu& gpu = host.gpus[index];
      if (distance(host, part, gpu) == distance(host, share, gpu)) group.gpus.push_back(gpu.number);
    }
  }
  return groups;
}

/// Free cores are taken before second hyperthreads, and those near a GPU first.
void spread_threads(int threads, const Share& share, std::vector<CpuGroup>& groups) {
  const auto cost = [&](const CpuGroup& group) {
    const int cores = share[&group - groups.data()].cores;
    return std::tuple(group.threads == std::ssize(group.cpus), group.threads / cores, group.gpus.empty(),
                      static_cast<double>(group.threads) / cores);
  };
  for (int thread = 0; thread < threads; ++thread) ++std::ranges::min_element(groups, {}, cost)->threads;
  std::erase_if(groups, [](const CpuGroup& group) { return group.threads == 0; });
}

}  // namespace

Placement place(const Host& host, const Claim& claim) {
  if (claim.threads < 0 || claim.process < 0 || claim.process >= claim.processes) {
    throw std::invalid_argument("a placement needs one of the host's processes, and its number of threads");
  }
  const std::vector<Share> shares = share_cores(host, claim.processes);
  const std::vector<std::size_t> gpus = share_gpus(host, shares)[claim.process];
  Placement placement;
  for (const std::size_t gpu : gpus) placement.gpus.push_back(host.gpus[gpu].number);

  // All processes must come to the same verdict, or the unpinned ones would crowd the others.
  const auto is_too_small = [&](const Share& share) {
    const auto add = [](std::size_t sum, const Part& part) { return sum + part.cpus.size(); };
    return std::cmp_less(std::accumulate(share.begin(), share.end(), std::size_t{0}, add), std::max(claim.threads, 1));
  };
  if (std::ranges::any_of(shares, is_too_small)) return placement;

  const Share& share = shares[claim.process];
  int cores = 0;
  for (const Part& part : share) {
    cores += part.cores;
    placement.cpus.insert(placement.cpus.end(), part.cpus.begin(), part.cpus.end());
  }
  std::ranges::sort(placement.cpus);
  const int threads = claim.threads > 0 ? claim.threads : static_cast<int>(placement.cpus.size());
  if (share.size() > 1 && gpus.empty() && 2 * threads <= cores) return placement;
  placement.groups = groups_of(host, share, gpus);
  spread_threads(threads, share, placement.groups);
  return placement;
}

}  // namespace fles::scheduler
