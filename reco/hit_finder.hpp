#pragma once

#include <cstdint>
#include <memory>

#include "reco/data/digis.hpp"
#include "reco/reconstructor.hpp"

namespace fles {

/// Finds clusters in space and time on each sensor side, and a hit where a front and a back cluster cross. A hit, with
/// its id and those of its clusters, is a pure function of the digis within halo_ns() of it. The finder keeps its
/// threads and buffers between calls; make one call at a time.
class HitFinder {
 public:
  /// It runs on a GPU only for Backend::kCuda, and otherwise on the CPU. Throws SetupError or BackendError.
  explicit HitFinder(const Setup& setup, const Resources& resources = {});
  ~HitFinder();
  HitFinder(HitFinder&& other) noexcept;
  HitFinder& operator=(HitFinder&& other) noexcept;

  /// All hits of the digis, which may come in any order.
  [[nodiscard]] Hits run(const Digis& digis);

  /// Replaces `hits` by those whose times lie in `wanted`, in order of whole nanoseconds and then id. `digis` must be
  /// in order of time, and hold all within halo_ns() of `wanted`. Returns the counts for `counted`, which must lie
  /// within `wanted`. Throws std::invalid_argument for digis that are out of order or beyond kMaxTimeNs.
  ///
  /// `clusters`, if given, gets an entry for each digi: the Hit::front or Hit::back that it is part of, or a pixel's
  /// Hit::id. It is set for all digis of the returned hits; any other may have kNoCluster.
  DigiCounts run(const Digis& digis, TimeRange wanted, TimeRange counted, Hits& hits,
                 Column<std::int64_t>* clusters = nullptr);

  [[nodiscard]] std::int64_t halo_ns() const;

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

/// HitFinder::halo_ns() for this setup.
[[nodiscard]] std::int64_t digi_halo_ns(const Setup& setup);

}  // namespace fles
