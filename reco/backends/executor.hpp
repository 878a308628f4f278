#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "reco/backends/launch.hpp"
#include "reco/ca/chains.hpp"
#include "reco/ca/competition.hpp"
#include "reco/ca/follow.hpp"
#include "reco/ca/merging.hpp"
#include "reco/chain/loading.hpp"
#include "reco/chain/output.hpp"
#include "reco/ckf/branching.hpp"
#include "reco/ckf/building.hpp"
#include "reco/ckf/seeding.hpp"
#include "reco/grid/describing.hpp"
#include "reco/grid/sorting.hpp"
#include "reco/profile.hpp"

namespace fles {

/// Every stage. A back end compiles them all, and owns no cut or formula.
using Stage =
    std::variant<LoadHits, SizeSlabs, CountHits, SizeCells, FillCells, OrderCells, DescribeHits, FindExtremes,
                 DescribeLayers, NumberClusters, ListFreeHits, MeasureDensity, FindDoublets, DescribeDoublets,
                 PairDoublets, FitTriplets, BoundStations, CheckBudget, LinkTriplets, CollectChains, FollowCandidates,
                 ListUnfinished, PlaceBids, SettleBids, KeepWinners, AddCounts, MarkLateTracks, FindContinuations,
                 JoinTracks, ListOwnTracks, ListHitIds, FitOwnTracks, TakeSeeds, SeedFromChains, ListMatches,
                 TestMatches, ListOptions, ChooseBranches, ReserveLinks, AdvanceBranches, BuildTracks, FlagUndecided>;

/// The name of its type.
[[nodiscard]] std::string_view name_of(const Stage& stage);

enum class Memory {
  kDevice,  ///< What stages read and write.
  kHost,    ///< What is copied to and from there.
};

/// A queue of work on one CPU thread or one GPU stream. Calls take effect in order, and by wait() at the latest.
class Executor {
 public:
  Executor() = default;
  virtual ~Executor();
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  /// Whether stages can use host memory as it is, so that nothing need be copied.
  [[nodiscard]] virtual bool shares_host_memory() const = 0;
  /// Aligned to 64 bytes.
  [[nodiscard]] virtual void* allocate(Memory memory, std::size_t bytes) = 0;
  virtual void release(Memory memory, void* block) noexcept = 0;
  /// Tells that parts of the Column at `data` will be copied, which may make that faster.
  virtual void expect_column(const void* /*data*/) {}
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void fill(void* device, unsigned char byte, std::size_t bytes) = 0;
  virtual void run(const Stage& stage, const Launch& launch) = 0;
  virtual void wait() = 0;

  Profile* profile = nullptr;  ///< If set, it gets the time of each call, by wait() at the latest.
};

}  // namespace fles
