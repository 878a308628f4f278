#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "reco/data/identities.hpp"
#include "reco/pid/rich/settings.hpp"
#include "reco/reconstructor.hpp"

namespace fles {

struct FoundRings : Rings {
  Column<FlaggedWindow> flagged;  ///< Windows in which a part of the camera was too crowded to be searched.

  friend bool operator==(const FoundRings&, const FoundRings&) = default;
};

/// Finds the rings of a RICH without tracks. They are those that an Identifier finds, but their windows are plain cuts
/// in time. It keeps its threads and buffers between calls; make one call at a time.
class RingFinder {
 public:
  /// It takes the layer's `max_dt`, and the sizes and shapes of rings from its optics. `{.detector = Detector::kRich}`
  /// has CBM's size, and no camera to predict shapes for. It runs on the CPU, as a Selector does. Throws SetupError,
  /// MenuError or BackendError.
  explicit RingFinder(const DownstreamLayer& rich, const RingSettings& settings = {}, const Resources& resources = {});
  ~RingFinder();
  RingFinder(RingFinder&& other) noexcept;
  RingFinder& operator=(RingFinder&& other) noexcept;

  /// The rings of all `hits`, which may come in any order. Their `station` and `z` are not read. Throws
  /// std::invalid_argument, naming the hit, for an impossible place, time or error.
  [[nodiscard]] FoundRings run(const Hits& hits);
  /// Replaces `result` by the rings of the windows whose cores make up `core`. `hits` must hold all of
  /// `windows().with_halo(core)`.
  void run(const Hits& hits, TimeRange core, FoundRings& result);

  /// A ring belongs to the window whose core holds its time.
  [[nodiscard]] const WindowGrid& windows() const;
  /// The radius that the optics give to an electron's ring; cm.
  [[nodiscard]] float electron_radius() const;
  /// The code in use for people, such as "simd (avx2, 8 lanes)".
  [[nodiscard]] std::string description() const;

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace fles
