#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "reco/data/events.hpp"
#include "reco/data/identities.hpp"
#include "reco/menu.hpp"
#include "reco/reconstructor.hpp"

namespace fles {

/// Groups tracks into collisions, fits their vertices, finds decays and applies the trigger lines. Each window's result
/// is a pure function of its tracks. It keeps its threads and buffers between calls; make one call at a time.
class Selector {
 public:
  /// `settings` are those that made the tracks. It runs on a GPU only for Backend::kCuda, and otherwise on the CPU.
  /// Throws SetupError, MenuError, std::invalid_argument for bad settings, or BackendError.
  Selector(const Setup& setup, const Menu& menu, const Settings& settings = {}, const Resources& resources = {});
  ~Selector();
  Selector(Selector&& other) noexcept;
  Selector& operator=(Selector&& other) noexcept;

  /// `tracks` are those of whole windows, in order of window. `species` is empty, or has the Species of each track.
  /// Throws std::invalid_argument otherwise, and for a track that is not finite.
  [[nodiscard]] Events run(const Tracks& tracks, std::span<const std::uint16_t> species = {});
  /// Replaces the contents of `result`.
  void run(const Tracks& tracks, std::span<const std::uint16_t> species, Events& result);
  /// The same with what an Identifier made of the tracks. It completes the `identities` with velocities, masses and
  /// species, and uses those.
  void run(const Tracks& tracks, Identities& identities, Events& result);

  /// The code in use for people, such as "simd (avx2, 8 lanes)".
  [[nodiscard]] std::string description() const;

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

/// Removes the events that are not selected, their decays, and all tracks but those of selected events. Indices, and
/// so ids, stay as they are, and so do all counts.
void keep_selected(Tracks& tracks, Events& events);
/// Also removes those tracks' identities, and the rings that are not of a kept track or a selected event's time.
void keep_selected(Tracks& tracks, Identities& identities, Events& events);

}  // namespace fles
