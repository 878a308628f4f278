#pragma once

#include <array>

#include "reco/exec/arena.hpp"
#include "reco/exec/stage_queue.hpp"
#include "reco/tracking/ckf/branching.hpp"
#include "reco/tracking/ckf/building.hpp"
#include "reco/tracking/ckf/seeding.hpp"

namespace fles {

/// The sizes of the combinatorial filter's lists.
struct CkfCounts {
  int zero, one;
  int seeds, matches, options, links, tips;
  std::array<int, 2> branches, first_link;  ///< After odd and even steps.

  /// Whether a list has overflowed that more `room` would mend.
  [[nodiscard]] bool need_more_than(int room) const;
};

/// Queues the steps of the combinatorial Kalman filter. No count returns to the host between them.
class CkfSweep {
 public:
  /// The link container holds the branches of all steps, so it has this many times the room of the other lists.
  static constexpr int kLinksPerRoom = 4;
  /// A branch meets many hits, and a match is small.
  static constexpr int kMatchesPerRoom = 16;

  CkfSweep(const StageQueue& run, Arena& arena, const CkfCuts& cuts, CkfCounts* counts, int room);

  void seed(const FinderContext& context, const Candidates& chains);
  void seed(const FinderContext& context, const Seed* seeds, const int* count, int most, Direction direction);
  /// Follows the seeds over all stations, and fills `tracks` with the branches that ended well enough.
  /// Their count must be CkfCounts::tips.
  void follow(const Candidates& tracks, Candidate::State state);

 private:
  void start(const FinderContext& context, Direction direction);
  void take_step(const Branches& next, int* first_link);

  StageQueue run_;
  CkfCounts* counts_;
  int room_;
  CkfStep step_;
  std::array<Branches, 2> branches_;
  Matches matches_;
  Picks picks_{};
  Options options_;
  int* chosen_;
};

}  // namespace fles
