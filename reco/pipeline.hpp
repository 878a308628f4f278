#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "reco/data/slice_input.hpp"
#include "reco/data/slice_output.hpp"
#include "reco/detector/mapping.hpp"
#include "reco/menu.hpp"
#include "reco/reconstructor.hpp"

namespace fles {

/// About so many digis or raw words go into one hit, fakes included. It only sizes slices and batches.
inline constexpr std::size_t kDigisPerHit = 2;

/// What split_into_epochs() has met in a microslice.
struct MicrosliceFaults {
  bool malformed = false;            ///< It has a wrong size or wrong first words, and gives nothing.
  bool ends_with_error = false;      ///< The hardware says so.
  std::uint64_t digis_mistimed = 0;  ///< Left out, as their epoch is more than 1 s from the start of the microslice.
};

/// Appends the epochs that hold any word, in the order of `payload`, to which they point. That is a microslice of the
/// STS-XYTER's binning firmware.
MicrosliceFaults split_into_epochs(std::span<const std::byte> payload, std::uint64_t start_ns, std::uint16_t eq_id,
                                   std::vector<EpochWords>& epochs);

/// Takes time slices from raw words, digis or hits to trigger decisions. It cuts them into batches, each of which goes
/// through all stages on one core or one GPU stream, so that several slices are under way at once. Any thread may
/// submit. The result does not depend on the back end, the threads, or how the data are divided into components.
class Pipeline {
 public:
  /// Only raw words need the `mapping`. Throws SetupError, MenuError, std::invalid_argument or BackendError.
  Pipeline(const Setup& setup, const Menu& menu, const Settings& settings = {}, const Resources& resources = {},
           const Mapping& mapping = {});
  /// Waits for the batches that have started. The other slices end with std::future_error, and without their `done`.
  ~Pipeline();
  Pipeline(Pipeline&& other) noexcept;
  Pipeline& operator=(Pipeline&& other) noexcept;

  /// Returns at once. The components must last until the result is ready. It has `from_digis` if there is any
  /// component of raw words or digis, even an empty one. The future throws what went wrong: std::invalid_argument for
  /// bad data, SetupError for digis in a setup that has no read-out, or BackendError.
  [[nodiscard]] std::future<SliceOutput> submit(SliceInput slice);
  /// The same, but one of the pipeline's threads calls `done` with the future once that is ready. Slices may end in
  /// any order. `done` must not throw.
  void submit(SliceInput slice, std::function<void(std::future<SliceOutput>)> done);

  [[nodiscard]] const WindowGrid& windows() const;
  /// How far beyond its core a slice must have components of any kind. Hits need only `windows().halo_ns`, digis
  /// digi_halo_ns() more, and the starts of epochs Mapping::reach_ns() on top of that.
  [[nodiscard]] std::int64_t halo_ns() const;
  /// The back end in use, never kAuto.
  [[nodiscard]] Backend backend() const;
  [[nodiscard]] int threads() const;
  /// The back end for people. Where `auto` has found no usable GPU, it says why.
  [[nodiscard]] std::string description() const;
  /// About how many hits make one batch for each thread or stream. To keep them busy, the slices under way should
  /// together have twice as many.
  [[nodiscard]] std::size_t preferred_hits() const;

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace fles
