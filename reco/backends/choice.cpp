#include "reco/backends/choice.hpp"

#include <algorithm>

#include "reco/backends/cuda/executor.hpp"
#include "reco/backends/opencl/device_fit.hpp"

namespace fles {
namespace {

/// Small windows share a batch, to fill the lanes; large ones go alone, to stay in the cache.
constexpr std::size_t kCpuBatchHits = 1 << 13;

CpuCode simd_code(const std::string& instruction_set) {
  std::string names;
  for (const CpuCode& code : usable_simd_code()) {
    if (instruction_set.empty() || code.name == instruction_set) return code;
    names += (names.empty() ? "" : ", ") + std::string(code.name);
  }
  if (names.empty()) throw BackendError("the simd back end is not available on this processor; use scalar");
  throw BackendError("the instruction set '" + instruction_set + "' is not available here; this CPU has " + names);
}

void add_gpu_slots(BackendChoice& choice, const std::vector<Gpu>& gpus, GpuLoad load) {
  // A small GPU gets smaller batches at first, and then fewer streams.
  constexpr std::size_t kLeastBatchHits = 1 << 19;
  const int streams = std::clamp(
      static_cast<int>(load.streams_per_thread * choice.threads) / static_cast<int>(gpus.size()), 1, load.streams);
  for (int stream = 0; stream < streams; ++stream) {
    for (const Gpu& gpu : gpus) {
      const std::size_t room = std::min(gpu.free_bytes / load.bytes_per_hit, load.hits_at_once);
      const std::size_t hits = std::clamp(room / streams, kLeastBatchHits, load.batch_hits);
      if (stream == 0 || (stream + 1) * hits <= room)
        choice.slots.push_back({make_cuda_executor(gpu.number), hits, gpu.number});
    }
  }
  choice.backend = Backend::kCuda;
  for (const Gpu& gpu : gpus) choice.description += (choice.description.empty() ? "cuda (" : ", ") + gpu.name;
  choice.gpu_description = choice.description += ")";
}

/// Returns why there is none, where that is no error.
std::string add_gpus(BackendChoice& choice, const Resources& resources, GpuLoad load = {}) {
  const GpuSearch search = find_gpus(resources.gpus);
  if (!search.gpus.empty()) {
    add_gpu_slots(choice, search.gpus, load);
    return "";
  }
  if (resources.backend == Backend::kAuto && resources.gpus.empty()) return search.why_none;
  throw BackendError("the cuda back end is not available: " + search.why_none);
}

/// One for each thread that drives no GPU.
void add_cpu_slots(BackendChoice& choice, const CpuCode& code) {
  const int cores = choice.threads - static_cast<int>(choice.slots.size());
  if (choice.slots.empty()) {
    choice.backend = code.isa == Isa::kScalar ? Backend::kScalar : Backend::kSimd;
    choice.description = describe(code);
  } else if (cores > 0) {
    choice.description += " and " + describe(code) + " on " + std::to_string(cores) + " threads";
  }
  for (int core = 0; core < cores; ++core) choice.slots.push_back({make_cpu_executor(code), kCpuBatchHits});
}

void add_opencl_slots(BackendChoice& choice, const CpuCode& code, const opencl::DeviceFit& device) {
  for (int thread = 0; thread < choice.threads; ++thread) {
    const auto fit = [queue = std::shared_ptr(device.another_queue())](const FitOwnTracks& stage, int count) {
      queue->load(stage, count);
      queue->run();
      queue->collect(stage);
    };
    choice.slots.push_back({make_cpu_executor(code, fit), kCpuBatchHits});
  }
  choice.description = "opencl (" + device.device_name() + ") for the fit, " + describe(code) + " for the rest";
}

BackendChoice profiled(BackendChoice choice, Profile* profile) {
  for (const ExecutorSlot& slot : choice.slots) slot.executor->profile = profile;
  return choice;
}

}  // namespace

std::vector<int> BackendChoice::gpu_of_each_slot() const {
  std::vector<int> gpus(slots.size());
  std::ranges::transform(slots, gpus.begin(), &ExecutorSlot::gpu);
  return gpus;
}

std::vector<GpuAddress> gpu_addresses(const Resources& resources) {
  if (resources.backend != Backend::kAuto && resources.backend != Backend::kCuda) return {};
  return locate_gpus(resources.gpus);
}

std::string describe(const CpuCode& code) {
  return code.lanes == 1 ? "scalar" : "simd (" + std::string(code.name) + ", " + std::to_string(code.lanes) + " lanes)";
}

CpuCode cpu_code(const Resources& resources) {
  const bool insists = resources.backend == Backend::kSimd || !resources.instruction_set.empty();
  const bool scalar = resources.backend == Backend::kScalar || (!insists && usable_simd_code().empty());
  return scalar ? scalar_code() : simd_code(resources.instruction_set);
}

BackendChoice choose_for_host_data(const Resources& resources) {
  BackendChoice choice{resources.backend, "", thread_count(resources), {}};
  if (resources.backend == Backend::kCuda) {
    add_gpus(choice, resources);
  } else {
    add_cpu_slots(choice, cpu_code(resources));
  }
  return profiled(std::move(choice), resources.profile);
}

BackendChoice choose_backend(const Plan& plan, const Resources& resources, Precision precision, GpuLoad load) {
  BackendChoice choice{resources.backend, "", thread_count(resources), {}};
  const bool may_take_gpu = resources.backend == Backend::kAuto || resources.backend == Backend::kCuda;
  const std::string why_no_gpu = may_take_gpu ? add_gpus(choice, resources, load) : "";
  if (resources.backend == Backend::kCuda) return profiled(std::move(choice), resources.profile);

  CpuCode code = cpu_code(resources);
  if (precision == Precision::kDouble) code.lanes = (code.lanes + 1) / 2;
  if (resources.backend == Backend::kOpenCl) {
    add_opencl_slots(choice, code, *opencl::make_device_fit(plan.model, plan.settings.fit, resources.opencl_device));
  } else {
    add_cpu_slots(choice, code);
  }
  if (!why_no_gpu.empty()) choice.description += ", as " + why_no_gpu;
  return profiled(std::move(choice), resources.profile);
}

}  // namespace fles
