#include "reco/tracking/chain/batch.hpp"
#include "reco/tracking/ca/competition.hpp"
#include "reco/tracking/ca/follow.hpp"
#include "reco/tracking/ca/merging.hpp"
#include "reco/tracking/ca/overlaps.hpp"
#include "reco/tracking/grid/describing.hpp"
#include "reco/tracking/grid/sorting.hpp"

#include <algorithm>
#include <bit>

namespace fles {

Counts Batch::initial_counts(const Plan& plan, const LoadedBatch& loaded) {
  Counts counts{};
  counts.one = counts.ckf.one = 1;
  counts.own_seeds = loaded.seed_count;
  counts.stations = static_cast<int>(plan.setup.stations.size()) + 1;
  counts.windows = loaded.window_count;
  counts.loaded = loaded.hit_count;
  counts.layers = loaded.window_count * static_cast<int>(plan.setup.stations.size());
  counts.slabs = loaded.slab_count;
  return counts;
}

Batch::Batch(Executor& executor, Arena& arena, const Plan& plan, const DetectorView& detector,
             const LoadedBatch& loaded, const Room& room, const BatchOutput& output)
    : run_{executor, &output.counts->stop},
      arena_(arena),
      plan_(plan),
      loaded_(loaded),
      room_(room),
      output_(output),
      counts_(output.counts),
      capacity_(room.combinations) {
  const int hits = loaded.hit_count;
  const auto clusters = kClusterNumbersPerHit * static_cast<std::size_t>(hits);

  context_ = {.detector = detector,
              .grid = {.windows = loaded.window_count,
                       .layers = loaded.layers,
                       .inner_layer = arena.take<int>(loaded.window_count * detector.station_count),
                       .first_cell = arena.take<int>(loaded.slab_count + 1),
                       .cell_begin = arena.take<int>(hits + loaded.slab_count + 1),
                       .window_flags = output.window_flags,
                       .hits = arena.take<Measurement<float>>(hits),
                       .surroundings = arena.take<PackedSurroundings<float>>(hits),
                       .places = take_places(),
                       .clusters = arena.take<std::uint64_t>(hits),
                       .layer_of = arena.take<int>(hits),
                       .rows = arena.take<int>(hits),
                       .losses = arena.take<float>(hits),
                       .sensors = loaded.columns.sensor,
                       .time_rounder = HitConverter(plan.grid).delay_rounder()},
              .cuts = plan.settings.finder,
              .budget = plan.settings.budget,
              .pass = {},
              .cluster_used = arena.take<std::uint8_t>(clusters, 0),
              .density = arena.take<float>(hits, 0),
              .yield_penalty = arena.take<float>(loaded.window_count, 0)};
  executor.fill(context_.density + kNone, 0, sizeof(float));
  executor.fill(context_.grid.hits + kNone, 0, sizeof(Measurement<float>));
  executor.fill(context_.grid.inner_layer + kNone, 0xFF, sizeof(int));
  bids_ = arena.take<std::uint64_t>(clusters, 0);

  const Arena::Level level = arena.level();
  sort_hits();
  arena.return_to(level);
  take_lists();
}

void Batch::take_lists() {
  const int hits = loaded_.hit_count;
  const auto ints = [&] { return arena_.take<int>(capacity_); };
  const auto floats = [&] { return arena_.take<float>(capacity_); };
  some_hits_ = {{arena_.take<int>(hits + 1), &counts_->free_hits, hits}, arena_.take<int>(hits), take_places()};
  cells_ = {.free = {},
            .doublets = {{arena_.take<int>(hits + 1), &counts_->doublets, capacity_},
                         {ints(), ints()},
                         {floats(), floats()},
                         {floats(), floats()},
                         {floats(), floats()}},
            .pairs = {{arena_.take<int>(capacity_ + 1), &counts_->pairs, capacity_}, {ints(), ints()}},
            .triplets = {floats(), floats(), floats(), ints(), ints(), ints()}};
  candidates_ = take_candidates(&counts_->candidates, hits);
  chosen_ = arena_.take<int>(hits);
  tracks_ = take_candidates(counts_->tracks.data(), room_.tracks);
  if (room_.ckf > 0) {
    sweep_.emplace(run_, arena_, plan_.settings.ckf, &counts_->ckf, room_.ckf);
    tips_ = take_candidates(&counts_->ckf.tips, room_.ckf);
  }
}

PlaceColumns Batch::take_places() {
  const auto column = [&] { return arena_.take<float>(loaded_.hit_count); };
  return {column(), column(), column()};
}

Candidates Batch::take_candidates(int* size, int capacity) {
  const int stride = kSlotsPerStation * context_.detector.station_count;
  return {{nullptr, size, capacity},
          arena_.take<Candidate>(capacity),
          {arena_.take<int>(static_cast<std::size_t>(capacity) * stride), stride}};
}

void Batch::sort_hits() {
  const Grid& grid = context_.grid;
  const int hits = loaded_.hit_count;
  const int most_cells = hits + loaded_.slab_count;
  int* const slab_hits = arena_.take<int>(loaded_.slab_count, 0);
  int* const cell_counts = arena_.take<int>(most_cells, 0);
  const LoadedHits loaded{arena_.take<LoadedHit<float>>(hits), arena_.take<int>(hits), arena_.take<float>(hits)};
  // These are done with before the grid's columns are filled.
  const Destinations destinations{loaded.slab, grid.layer_of};
  std::uint64_t* const arrivals = grid.clusters;
  int* const sources = arena_.take<int>(hits);
  // The table leaves numbers that are lower than any bid.
  static_assert(ClusterTable::kPlacesPerHit * sizeof(int) == kClusterNumbersPerHit * sizeof *bids_);
  const ClusterTable clusters{loaded.records, reinterpret_cast<int*>(bids_),
                              static_cast<int>(std::bit_ceil(hits + 1U)) - 1};

  run_(LoadHits{grid, context_.detector, loaded_.columns, loaded_.sharers, loaded_.sources, loaded_.limits,
                HitConverter(plan_.grid), loaded, slab_hits, &counts_->hits_masked, &counts_->faulty},
       &counts_->loaded, hits);
  run_(SizeSlabs{{grid.first_cell, &counts_->cells, most_cells}, slab_hits}, &counts_->slabs, loaded_.slab_count);
  run_(CountHits{grid, loaded, destinations, cell_counts}, &counts_->loaded, hits);
  run_(SizeCells{{grid.cell_begin, &counts_->hits, hits}, cell_counts, context_.budget.hits_per_cell}, &counts_->cells,
       most_cells);
  run_(FillCells{grid, loaded, destinations, arrivals}, &counts_->loaded, hits);
  run_(OrderCells{grid, loaded, loaded_.columns.id, destinations.cell, arrivals, sources}, &counts_->hits, hits);

  const int layers = loaded_.window_count * context_.detector.station_count;
  auto* const extremes = arena_.take<Extremes<float>>(layers, 0);
  run_(DescribeHits{grid, context_.detector, plan_.model.material.size() > 1, clusters, loaded.records, sources,
                    extremes},
       &counts_->hits, hits);
  run_(DescribeLayers{grid, extremes}, &counts_->layers, layers);
}

void Batch::find_tracks(const Pass& pass) {
  context_.pass = pass;
  context_.cuts.mass = pass.mass;
  build_cells();
  link_cells();
  run_(ListChains{candidates_.list, cells_, pass.min_chain - 2, context_.cuts.least_chain_value, chosen_},
       &counts_->pairs, capacity_);
  run_(CollectChains{context_.grid, cells_, chosen_, candidates_}, candidates_.list.size, few(candidates_.list));
  if (sweep_) {
    sweep_->seed(context_, candidates_);
    sweep_->follow(tips_, Candidate::kUndecided);
  } else {
    follow();
  }
  const Candidates& rivals = sweep_ ? tips_ : candidates_;
  compete(rivals, context_.cuts.bidding_rounds);
  const int* const earlier = tracks_.list.size;
  keep_winners(rivals);
  if (sweep_) return;
  run_(FindOverlaps{context_, tracks_}, {earlier, tracks_.list.size}, few(tracks_.list));
  run_(UseOverlaps{context_, tracks_}, {earlier, tracks_.list.size}, few(tracks_.list));
}

void Batch::follow_own_seeds(const SeedOptions& options) {
  // No later pass will pick up what is undecided.
  constexpr int kRounds = 32;
  context_.pass = plan_.pass_for(options);
  list_free_hits();
  sweep_->seed(context_, loaded_.seeds, &counts_->own_seeds, loaded_.seed_count, options.direction);
  sweep_->follow(tips_, options.resolve_ambiguities ? Candidate::kUndecided : Candidate::kAccepted);
  if (options.resolve_ambiguities) {
    compete(tips_, kRounds);
    run_(FlagUndecided{context_.grid, tips_}, tips_.list.size, tips_.list.capacity);
  }
  keep_winners(tips_);
}

void Batch::keep_winners(const Candidates& candidates) {
  int* const before = &counts_->tracks[passes_ % 2];
  int* const after = &counts_->tracks[++passes_ % 2];
  run_(KeepWinners{{nullptr, &counts_->winners, tracks_.list.capacity}, candidates, tracks_, before, passes_ - 1},
       candidates.list.size, few(candidates.list));
  run_(AddCounts{before, &counts_->winners, after, &counts_->passes_done}, &counts_->one, 1);
  tracks_.list.size = after;
}

void Batch::list_free_hits() {
  FreeHits& free = cells_.free = some_hits_;
  if (passes_ == 0 && context_.pass.min_dedx == 0) {
    free = {{nullptr, &counts_->hits, free.list.capacity}, nullptr, context_.grid.places};
  } else {
    run_(ListFreeHits{free.list, context_, free, passes_ > 0}, &counts_->hits, loaded_.hit_count);
  }
  if (context_.pass.measure_density) run_(MeasureDensity{context_, free}, free.list.size, loaded_.hit_count);
}

void Batch::build_cells() {
  const auto& [free, doublets, pairs, triplets] = cells_;
  const int hits = loaded_.hit_count;
  list_free_hits();
  if (passes_ > 0 && context_.pass.min_dedx == 0)
    run_(MeasureYield{context_, free}, &counts_->windows, loaded_.window_count);
  run_(FindDoublets{doublets.list, context_, free, doublets}, free.list.size, hits);
  run_(DescribeDoublets{context_, free, doublets}, &counts_->doublets, capacity_);
  run_(PairDoublets{pairs.list, context_, free, doublets, pairs}, &counts_->doublets, capacity_);
  if (loaded_.window_count > 1)
    run_(CheckBudget{context_, cells_, &counts_->stop}, &counts_->windows, loaded_.window_count);
  run_(FitTriplets{context_, free, doublets, pairs, triplets}, &counts_->pairs, capacity_);
}

void Batch::link_cells() {
  const int stations = context_.detector.station_count;
  int* const begin = counts_->station_triplets.data();
  run_(BoundStations{context_.grid, cells_, begin}, &counts_->stations, stations + 1);
  // The first triplets with an inner neighbour end on the fourth station.
  for (int s = 3; s < stations; ++s) {
    run_(LinkTriplets{cells_, context_.cuts.neighbour_chi2}, {begin + s, begin + s + 1}, few(cells_.pairs.list));
  }
}

void Batch::follow() {
  const int most = candidates_.list.capacity;
  const float hopeless = context_.pass.min_score - context_.cuts.most_gain;
  run_(FollowCandidates{context_, candidates_, nullptr, Direction::kInward}, &counts_->candidates,
       few(candidates_.list));
  run_(
      ListUnfinished{
          {nullptr, &counts_->unfinished, most}, candidates_, context_.detector.station_count, hopeless, chosen_},
      &counts_->candidates, few(candidates_.list));
  run_(FollowCandidates{context_, candidates_, chosen_, Direction::kOutward}, &counts_->unfinished,
       few(candidates_.list));
}

void Batch::compete(const Candidates& candidates, int rounds) {
  for (int i = 0; i < rounds; ++i) {
    const ClusterCompetition competition{context_, candidates, bids_, ++round_};
    run_(PlaceBids{competition}, candidates.list.size, few(candidates.list));
    run_(SettleBids{competition}, candidates.list.size, few(candidates.list));
  }
}

void Batch::merge_clones() {
  context_.cuts = plan_.settings.finder;
  const int most = tracks_.list.capacity;
  const Merging merging{context_, tracks_, arena_.take<std::uint64_t>(loaded_.hit_count, 0), arena_.take<int>(most),
                        arena_.take<std::uint64_t>(most, 0)};
  run_(MarkLateTracks{merging}, tracks_.list.size, few(tracks_.list));
  run_(FindContinuations{merging}, tracks_.list.size, few(tracks_.list));
  run_(JoinTracks{merging}, tracks_.list.size, few(tracks_.list));
}

void Batch::fit_tracks() {
  const int most = room_.own_tracks;
  int* const own = arena_.take<int>(most);
  int* const first_hit = arena_.take<int>(most + 1);
  run_(
      ListOwnTracks{
          {nullptr, &counts_->own_tracks, most}, context_.detector, context_.grid, loaded_.sources, tracks_, own},
      tracks_.list.size, few(tracks_.list));
  run_(ListHitIds{{first_hit, &counts_->hit_ids, room_.hit_ids},
                  context_.grid,
                  loaded_.columns.id,
                  tracks_,
                  own,
                  output_.hit_ids,
                  output_.hit_rows,
                  output_.seeds},
       &counts_->own_tracks, few(tracks_.list));
  auto* const hints = arena_.take<FitHints<float>>(most);
  run_(
      MeasureDedx{context_.grid, tracks_, own, loaded_.timed, context_.detector.dedx_ceiling, plan_.full_strips, hints},
      &counts_->own_tracks, few(tracks_.list));
  run_(FitOwnTracks{context_.detector, plan_.settings.fit, context_.grid.hits, loaded_.windows, tracks_, own, first_hit,
                    hints, output_.tracks},
       &counts_->own_tracks, few(tracks_.list));
}

}  // namespace fles
