#pragma once

#include <optional>
#include <span>

#include "reco/menu.hpp"
#include "reco/pid/matching/follower.hpp"
#include "reco/pid/rich/matching.hpp"
#include "reco/pid/rich/window_rings.hpp"
#include "reco/reconstructor.hpp"

namespace fles {

/// What all threads of one identification share.
struct IdentificationPlan {
  /// Throws as a Selector does.
  IdentificationPlan(const Setup& detector, const Menu& chosen, const Settings& settings, const Resources& resources);

  WindowGrid grid;
  Setup setup;
  Menu menu;
  downstream::FollowPlan follow;
  int most_hits;
  CpuCode code;
  Profile* profile;
};

/// Takes a window's tracks through the detectors behind the tracker, on the calling thread.
class WindowIdentifier {
 public:
  explicit WindowIdentifier(const IdentificationPlan* plan);

  /// Replaces `result`. `ordered` has at least the hits behind the tracker, and `own` lies between the window's
  /// borders.
  void run(const Hits& ordered, std::int64_t window, TimeRange own, std::span<const Track> tracks, Identities& result);

 private:
  struct Rich {
    std::size_t layer;
    std::int64_t flight_ns;
    rich::WindowRings finder;
    rich::RingMatcher matcher;
  };

  const IdentificationPlan& plan_;
  downstream::WindowLoader loader_;
  downstream::Follower follower_;
  std::unique_ptr<Rich> rich_;
};

struct WindowOfTracks {
  std::int64_t window;
  std::span<const Track> tracks;
};

/// The windows in `core` that have tracks or may see any of the hits, in order. Throws std::invalid_argument for a
/// track that is out of order or not in `core`.
[[nodiscard]] std::vector<WindowOfTracks> windows_to_identify(const Hits& ordered, const WindowGrid& grid,
                                                              TimeRange core, std::span<const Track> tracks);

}  // namespace fles
