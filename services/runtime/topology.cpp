#include "services/runtime/topology.hpp"

#include <hwloc.h>
#include <tbb/info.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <new>
#include <system_error>

#include "reco/exec/cpu_quota.hpp"

namespace fles::scheduler {
namespace {

void check(int status, const char* action) {
  if (status != 0) throw std::system_error(errno, std::generic_category(), action);
}

using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

Bitmap bitmap_of(const std::vector<int>& cpus) {
  Bitmap bitmap(hwloc_bitmap_alloc(), &hwloc_bitmap_free);
  if (!bitmap) throw std::bad_alloc();
  for (const int cpu : cpus) check(hwloc_bitmap_set(bitmap.get(), cpu), "cannot list CPUs");
  return bitmap;
}

/// The objects of a type that have any of these CPUs, by their logical numbers.
std::vector<int> touching(hwloc_topology* topology, hwloc_obj_type_t type, hwloc_const_cpuset_t cpus) {
  std::vector<int> numbers;
  for (hwloc_obj* object = nullptr; (object = hwloc_get_next_obj_by_type(topology, type, object)) != nullptr;) {
    if (hwloc_bitmap_intersects(object->cpuset, cpus) != 0) numbers.push_back(static_cast<int>(object->logical_index));
  }
  return numbers;
}

int first_touching(hwloc_topology* topology, hwloc_obj_type_t type, hwloc_const_cpuset_t cpus, int otherwise) {
  const std::vector<int> numbers = touching(topology, type, cpus);
  return numbers.empty() ? otherwise : numbers.front();
}

std::string ranges_of(const std::vector<int>& cpus) {
  const Bitmap bitmap = bitmap_of(cpus);
  std::string text(hwloc_bitmap_list_snprintf(nullptr, 0, bitmap.get()), '\0');
  hwloc_bitmap_list_snprintf(text.data(), text.size() + 1, bitmap.get());
  return text;
}

}  // namespace

Topology::Topology(bool devices) {
  hwloc_topology* topology = nullptr;
  check(hwloc_topology_init(&topology), "cannot start hwloc");
  topology_.reset(topology, &hwloc_topology_destroy);
  if (!devices) return;
  check(hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL),
        "cannot configure hwloc");
}

void Topology::load() { check(hwloc_topology_load(topology_.get()), "cannot read the layout of the cores"); }

Topology Topology::of_this_host(bool devices) {
  Topology topology(devices);
  // It then neither visits every core, which takes long on a busy host, nor leaves those that the process was given.
  check(hwloc_topology_set_flags(topology.topology_.get(), HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING),
        "cannot configure hwloc");
  topology.load();
  return topology;
}

Topology Topology::from_xml(const std::string& text) {
  Topology topology(true);
  check(hwloc_topology_set_xmlbuffer(topology.topology_.get(), text.c_str(), static_cast<int>(text.size()) + 1),
        "hwloc cannot read the XML");
  topology.load();
  return topology;
}

Topology Topology::synthetic(const std::string& description) {
  Topology topology(false);
  check(hwloc_topology_set_synthetic(topology.topology_.get(), description.c_str()), "hwloc cannot read the layout");
  topology.load();
  return topology;
}

Host Topology::host(const std::vector<int>& cpus, const std::vector<GpuAddress>& gpus) const {
  hwloc_topology* const topology = topology_.get();
  const Bitmap allowed = bitmap_of(cpus);
  // A CPU may have several nodes, such as one with fast memory. The first is its usual one.
  std::map<int, Host::Node> nodes;
  const hwloc_obj* last_core = nullptr;
  for (const int number : touching(topology, HWLOC_OBJ_PU, allowed.get())) {
    hwloc_obj* const cpu = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, number);
    const hwloc_obj* const core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, cpu);
    Host::Node& node = nodes[first_touching(topology, HWLOC_OBJ_NUMANODE, cpu->cpuset, -1)];
    node.socket = first_touching(topology, HWLOC_OBJ_PACKAGE, cpu->cpuset, 0);
    if (std::exchange(last_core, core) != core || core == nullptr || node.cores.empty()) node.cores.emplace_back();
    node.cores.back().push_back(static_cast<int>(cpu->os_index));
  }

  Host host;
  for (const auto& [number, node] : nodes) host.nodes.push_back(node);
  for (const GpuAddress& address : gpus) {
    Host::Gpu& gpu = host.gpus.emplace_back(Host::Gpu{address.number});
    hwloc_obj* const device = hwloc_get_pcidev_by_busid(topology, address.domain, address.bus, address.device, 0);
    if (device == nullptr) continue;
    const hwloc_const_cpuset_t near = hwloc_get_non_io_ancestor_obj(topology, device)->cpuset;
    gpu.sockets = touching(topology, HWLOC_OBJ_PACKAGE, near);
    for (const int number : touching(topology, HWLOC_OBJ_NUMANODE, near)) {
      const auto node = nodes.find(number);
      if (node != nodes.end()) gpu.nodes.push_back(static_cast<int>(std::distance(nodes.begin(), node)));
    }
  }
  return host;
}

std::vector<int> Topology::own_cpus() const {
  const Bitmap bound = bitmap_of({});
  check(hwloc_get_cpubind(topology_.get(), bound.get(), HWLOC_CPUBIND_THREAD), "cannot read the process's CPUs");
  std::vector<int> cpus;
  for (int cpu = -1; (cpu = hwloc_bitmap_next(bound.get(), cpu)) >= 0;) cpus.push_back(cpu);
  return cpus;
}

void Topology::confine_process(const std::vector<int>& cpus) const {
  check(hwloc_set_cpubind(topology_.get(), bitmap_of(cpus).get(), HWLOC_CPUBIND_PROCESS),
        "cannot pin the process to its cores; --no-pin or worker.pin = false does without");
}

Resources take_place(Resources resources, int process, int processes) {
  // Without a number, the placement would take every CPU.
  if (const int quota = cpu_quota().value_or(0);
      quota > 0 && quota < tbb::info::default_concurrency() && resources.threads == 0) {
    resources.threads = std::max(quota / processes, 1);
  }
  if (!resources.pin) return resources;
  const std::vector<GpuAddress> gpus = gpu_addresses(resources);
  const Topology topology = Topology::of_this_host(!gpus.empty());
  const Placement placement = place(topology.host(topology.own_cpus(), gpus), {resources.threads, process, processes});
  if (processes > 1 && !placement.cpus.empty()) topology.confine_process(placement.cpus);
  if (!gpus.empty()) resources.gpus = placement.gpus;
  resources.groups = placement.groups;
  return resources;
}

std::string describe_placement(const Resources& resources) {
  if (!resources.pin || resources.groups.empty()) return "not pinned";
  std::string text;
  for (const CpuGroup& group : resources.groups) {
    text.append(text.empty() ? "" : "; ").append(std::to_string(group.threads));
    text.append(group.threads == 1 ? " thread on CPUs " : " threads on CPUs ").append(ranges_of(group.cpus));
    if (!group.gpus.empty()) text.append(" near GPU ").append(ranges_of(group.gpus));
  }
  return text;
}

}  // namespace fles::scheduler
