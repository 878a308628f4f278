#pragma once

#include <functional>
#include <optional>

#include "reco/data/slice_output.hpp"
#include "reco/hit_finder.hpp"
#include "reco/identifier.hpp"
#include "reco/reconstructor.hpp"
#include "reco/selector.hpp"

namespace fles::farm {

/// About so many digis go into one hit, fakes included. It only sizes slices.
inline constexpr std::size_t kDigisPerHit = 2;

/// What `fles reco` and a worker do with a slice: track() and then select(). One thread may track a slice while
/// another selects an earlier one. `hits` are those of the core and its halo, in order of time; `digis` reach
/// digi_halo_ns() further.
class Processor {
 public:
  /// Is shown all that was found, before any of it is dropped.
  using Inspector = std::function<void(const SliceOutput&)>;

  /// The setup must outlive it.
  Processor(const Setup& setup, const Menu& menu, const Settings& settings, const Resources& resources);

  /// Finds the tracks. Reuses the memory of `output`.
  void track(const Hits& hits, TimeRange core, SliceOutput& output);
  /// Identifies them, finds events and decays, cuts out the hits of flagged windows and selected events, and drops
  /// what the menu does not keep.
  void select(const Hits& hits, SliceOutput& output, const Inspector& inspect = {});

  /// Call it before the first slice of digis. Throws SetupError if the setup has no read-out.
  void expect_digis() { finder_.emplace(setup_, resources_); }
  /// Replaces `hits` by those of the digis, and tracks them.
  void track(const Digis& digis, TimeRange core, Hits& hits, SliceOutput& output);
  /// Selects, and also cuts out the digis behind the raw hits, and the hits of the tracks that are kept.
  void select(const Digis& digis, const Hits& hits, SliceOutput& output, const Inspector& inspect = {});

  [[nodiscard]] const Reconstructor& reconstructor() const { return reconstructor_; }
  /// How many hits it wants in a slice.
  [[nodiscard]] std::size_t preferred_hits() const;

 private:
  void identify(const Hits& hits, SliceOutput& output);

  const Setup& setup_;
  Resources resources_;
  std::optional<HitFinder> finder_;
  Reconstructor reconstructor_;
  std::optional<Identifier> identifier_;
  Selector selector_;
  Keep keep_;
};

}  // namespace fles::farm
