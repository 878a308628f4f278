#pragma once

#include <memory>
#include <string>

#include "reco/data/identities.hpp"
#include "reco/menu.hpp"
#include "reco/reconstructor.hpp"

namespace fles {

/// Follows tracks through the detectors behind the tracker, and finds the RICH's rings. Each window's result is a pure
/// function of its tracks and of the hits in its core and halo. It keeps its threads and buffers between calls; make
/// one call at a time.
class Identifier {
 public:
  /// `settings` are those that made the tracks. It runs on the CPU, and throws as a Selector does.
  Identifier(const Setup& setup, const Menu& menu, const Settings& settings = {}, const Resources& resources = {});
  ~Identifier();
  Identifier(Identifier&& other) noexcept;
  Identifier& operator=(Identifier&& other) noexcept;

  /// `tracks` are what a Reconstructor made of `hits`, which may come in any order; time order is fastest.
  /// Throws std::invalid_argument, naming the hit, if find_fault() finds one.
  [[nodiscard]] Identities run(const Hits& hits, const Tracks& tracks);
  /// The same for a time slice. Replaces the contents of `result`.
  void run(const Hits& hits, TimeRange core, const Tracks& tracks, Identities& result);

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace fles
