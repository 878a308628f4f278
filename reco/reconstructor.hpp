#pragma once

#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "reco/data/hits.hpp"
#include "reco/data/time.hpp"
#include "reco/data/tracks.hpp"
#include "reco/detector/setup.hpp"
#include "reco/settings.hpp"

namespace fles {

class Profile;

enum class Backend {
  kAuto,    ///< CUDA if a GPU is there, otherwise SIMD.
  kScalar,  ///< One track at a time.
  kSimd,    ///< The widest instruction set of this CPU.
  kCuda,
  kOpenCl,  ///< The fit on an OpenCL device, and the finder as with kSimd.
};

/// The names that the command line and configuration files use: "auto", "scalar", ...
[[nodiscard]] std::vector<std::string> backend_names();
[[nodiscard]] std::string_view name_of(Backend backend);
[[nodiscard]] std::optional<Backend> backend_named(std::string_view name);

/// The same for finders: "ca" and "ckf".
[[nodiscard]] std::vector<std::string> finder_names();
[[nodiscard]] std::string_view name_of(Finder finder);
[[nodiscard]] std::optional<Finder> finder_named(std::string_view name);

/// CPUs that share their memory, such as a NUMA node.
struct CpuGroup {
  std::vector<int> cpus;  ///< By the system's numbers.
  int threads;
  std::vector<int> gpus{};  ///< Those that lie nearest.
};

/// Where the work runs. Nothing in here changes a bit of the result.
struct Resources {
  Backend backend = Backend::kAuto;
  int threads = 0;  ///< 0: every core that the process may use, within its CPU quota.
  /// For SIMD: "sse2", "avx2" or "avx512". Empty: the widest that the CPU has.
  std::string instruction_set{};
  /// For CUDA: the numbers of the GPUs to use. Empty: all.
  std::vector<int> gpus{};
  /// For OpenCL: a device's number, or a part of its name. Empty: the first GPU, or else the first device.
  std::string opencl_device{};
  /// If set, it gets the time of every stage, which costs a little. It must outlive the work.
  Profile* profile = nullptr;
  /// Each gets threads of its own. Empty: all threads form one group, and run where the system puts them.
  std::vector<CpuGroup> groups{};
  bool pin = true;  ///< Whether a group's threads keep to its CPUs.
};

/// The back end that was asked for is not in this build or on this machine, or it failed.
class BackendError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The windows in which a Reconstructor with this setup and these settings works.
[[nodiscard]] WindowGrid window_grid(const Setup& setup, const Settings& settings = {});

/// Finds and fits tracks in the tracker, and passes over the hits behind it. It keeps its threads and buffers between
/// calls; make one call at a time.
class Reconstructor {
 public:
  /// Throws SetupError, std::invalid_argument for bad settings, or BackendError.
  explicit Reconstructor(const Setup& setup, const Settings& settings = {}, const Resources& resources = {});
  ~Reconstructor();
  Reconstructor(Reconstructor&& other) noexcept;
  Reconstructor& operator=(Reconstructor&& other) noexcept;

  /// The tracks of all `hits`, which may come in any order; time order is fastest.
  /// Throws std::invalid_argument, naming the hit, if find_fault() finds one.
  [[nodiscard]] Tracks run(const Hits& hits);

  /// The tracks of a time slice: of the windows whose cores make up `core`. `hits` must hold every hit of
  /// `windows().with_halo(core)`, and may hold more. Replaces the contents of `result` and reuses its memory.
  void run(const Hits& hits, TimeRange core, Tracks& result);

  /// The tracks that the combinatorial Kalman filter finds from the user's own seeds, whatever Settings::method is.
  /// A seed may lie anywhere ahead of a station; its time must be within the margin of its hits' times. Throws
  /// std::invalid_argument, naming the seed, for one that is not finite or whose covariance is not positive.
  [[nodiscard]] Tracks follow(const Hits& hits, std::span<const TrackState> seeds, const SeedOptions& options = {});

  [[nodiscard]] const WindowGrid& windows() const;
  /// The back end in use, never kAuto.
  [[nodiscard]] Backend backend() const;
  [[nodiscard]] int threads() const;
  /// The back end for people, such as "simd (AVX2, 8 lanes)" or "cuda (NVIDIA H100)".
  [[nodiscard]] std::string description() const;
  /// About how many hits a call needs to keep all threads or GPUs busy.
  [[nodiscard]] std::size_t preferred_hits() const;

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace fles
