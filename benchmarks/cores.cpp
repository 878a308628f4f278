#include "benchmarks/cores.hpp"

#include <hwloc.h>

#include <algorithm>
#include <cerrno>
#include <future>
#include <latch>
#include <system_error>

#include "benchmarks/timing.hpp"

namespace fles::bench {
namespace {

void check_status(int status, const char* action) {
  if (status != 0) throw std::system_error(errno, std::generic_category(), action);
}

hwloc_topology* new_topology() {
  hwloc_topology* topology = nullptr;
  check_status(hwloc_topology_init(&topology), "cannot start hwloc");
  return topology;
}

}  // namespace

Cores::Cores() : topology_(new_topology(), hwloc_topology_destroy) {
  hwloc_topology* const topology = topology_.get();
  check_status(hwloc_topology_set_flags(topology,
                                        HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM | HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING),
               "cannot configure hwloc");
  check_status(hwloc_topology_load(topology), "cannot read the layout of the cores");
  for (int i = 0; i < hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU); ++i) order_.push_back(i);
  std::ranges::stable_sort(order_, {},
                           [&](unsigned i) { return hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, i)->sibling_rank; });
}

std::string Cores::processor() const {
  hwloc_obj* const package = hwloc_get_obj_by_type(topology_.get(), HWLOC_OBJ_PACKAGE, 0);
  const char* const model = package == nullptr ? nullptr : hwloc_obj_get_info_by_name(package, "CPUModel");
  return model == nullptr ? "unknown" : model;
}

void Cores::pin_to(int core) const {
  const hwloc_obj* const unit = hwloc_get_obj_by_type(topology_.get(), HWLOC_OBJ_PU, order_.at(core));
  check_status(hwloc_set_cpubind(topology_.get(), unit->cpuset, HWLOC_CPUBIND_THREAD), "cannot pin a thread to a core");
}

double Cores::pinned_rate(int threads, double seconds, const std::function<Round()>& prepare) const {
  std::latch warm(threads);
  const auto measure = [&](int core) {
    Round round;
    try {
      pin_to(core);
      round = prepare();
      round();
    } catch (...) {
      warm.count_down();
      throw;
    }
    warm.arrive_and_wait();
    const Stopwatch watch;
    double done = 0;
    do {
      done += round();
    } while (watch.seconds() < seconds);
    return done / watch.seconds();
  };

  std::vector<std::future<double>> rates;
  rates.reserve(threads);
  try {
    for (int core = 0; core < threads; ++core) rates.push_back(std::async(std::launch::async, measure, core));
  } catch (...) {
    warm.count_down(threads - static_cast<int>(rates.size()));  // The threads that did start wait for the others.
    throw;
  }
  double sum = 0;
  for (std::future<double>& rate : rates) sum += rate.get();
  return sum;
}

std::vector<int> thread_counts(int most) {
  std::vector<int> counts;
  for (int count = 1; count < most; count *= 2) counts.push_back(count);
  counts.push_back(most);
  return counts;
}

}  // namespace fles::bench
