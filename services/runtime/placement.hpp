#pragma once

#include <vector>

#include "reco/reconstructor.hpp"

// Which cores and GPUs of a host a process takes. It is a pure function, so each of the host's processes finds the same
// division without asking the others.
namespace fles::scheduler {

/// As far as the processes may use it.
struct Host {
  /// A NUMA node.
  struct Node {
    int socket = 0;
    std::vector<std::vector<int>> cores{};  ///< Each with the system's numbers of its CPUs.
  };
  struct Gpu {
    int number = 0;
    std::vector<int> nodes{};    ///< Those that it is attached to, as indices.
    std::vector<int> sockets{};  ///< It may be attached to a node that the processes may not use.
  };

  std::vector<Node> nodes;
  std::vector<Gpu> gpus{};
};

struct Claim {
  int threads = 0;  ///< 0: one for each CPU of the share.
  int process = 0;  ///< Which of the processes that share the host, from 0.
  int processes = 1;
};

struct Placement {
  std::vector<int> cpus;         ///< The process's share, of whole cores. No other process has any of them.
  std::vector<CpuGroup> groups;  ///< One for each node with threads. Empty: the threads are not pinned.
  std::vector<int> gpus;         ///< The nearest. Each GPU is given to some process, and each process gets one.
};

/// If there are more processes than cores or more threads than CPUs, only the GPUs are shared out. Threads for at most
/// half of the cores go near the GPUs; without a GPU they are not pinned, as other jobs may fill the rest.
[[nodiscard]] Placement place(const Host& host, const Claim& claim);

}  // namespace fles::scheduler
