#include "reco/chain/batch.hpp"

#include <algorithm>
#include <bit>

namespace fles {

Counts Batch::initial_counts(const Plan& plan, const LoadedBatch& loaded) {
  Counts counts{};
  counts.one = 1;
  counts.stations = static_cast<int>(plan.setup.stations.size()) + 1;
  counts.windows = loaded.window_count;
  counts.loaded = loaded.hit_count;
  counts.layers = loaded.window_count * static_cast<int>(plan.setup.stations.size());
  counts.slabs = loaded.slab_count;
  return counts;
}

Batch::Batch(Executor& executor, Arena& arena, const Plan& plan, const DetectorView& detector,
             const LoadedBatch& loaded, const BatchOutput& output)
    : executor_(executor), arena_(arena), plan_(plan), loaded_(loaded), output_(output), counts_(output.counts) {
  // Several windows together may need more than one window's budget. If they need more than this, the batch is split.
  constexpr int kCombinationsPerHit = 12;
  const int hits = loaded.hit_count;
  capacity_ = std::max(plan.settings.budget.combinations, loaded.window_count > 1 ? kCombinationsPerHit * hits : 0);
  const auto clusters = kClusterNumbersPerHit * static_cast<std::size_t>(hits);

  arena.reset();
  context_ = {.detector = detector,
              .grid = {.windows = loaded.window_count,
                       .layers = loaded.layers,
                       .inner_layer = arena.take<int>(loaded.window_count * detector.station_count),
                       .first_cell = arena.take<int>(loaded.slab_count + 1),
                       .cell_begin = arena.take<int>(hits + loaded.slab_count + 1),
                       .window_flags = output.window_flags,
                       .hits = arena.take<Measurement<float>>(hits),
                       .surroundings = arena.take<Surroundings<float>>(hits),
                       .places = take_places(),
                       .clusters = arena.take<ClusterPair>(hits),
                       .layer_of = arena.take<int>(hits),
                       .loaded = arena.take<int>(hits)},
              .cuts = plan.settings.finder,
              .budget = plan.settings.budget,
              .pass = {},
              .cluster_used = arena.take<std::uint8_t>(clusters, 0),
              .density = arena.take<float>(hits, 0)};
  executor.fill(context_.density + kNone, 0, sizeof(float));
  executor.fill(context_.grid.hits + kNone, 0, sizeof(Measurement<float>));
  executor.fill(context_.grid.inner_layer + kNone, 0xFF, sizeof(int));
  loaded_hits_ = arena.take<LoadedHit>(hits);
  bids_ = arena.take<std::uint64_t>(clusters);

  const auto pairs = [&] { return PairColumns{arena.take<int>(capacity_), arena.take<int>(capacity_)}; };
  const auto floats = [&] { return Vec2<float*>{arena.take<float>(capacity_), arena.take<float>(capacity_)}; };
  cells_ = {
      .free = {{arena.take<int>(hits + 1), &counts_->free_hits, hits}, arena.take<int>(hits), take_places()},
      .doublets = {{arena.take<int>(hits + 1), &counts_->doublets, capacity_}, pairs(), floats(), floats(), floats()},
      .pairs = {{arena.take<int>(capacity_ + 1), &counts_->pairs, capacity_}, pairs()},
      .triplets = {{arena.take<int>(capacity_ + 1), &counts_->triplets, capacity_}, arena.take<Triplet>(capacity_)}};
  candidates_ = take_candidates(&counts_->candidates, hits);
  unfinished_ = arena.take<int>(hits);
  // An accepted track uses up at least four of at most 2 * hits clusters, so all passes together fit.
  tracks_ = take_candidates(counts_->tracks.data(), most_tracks(loaded));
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
  auto* const destinations = arena_.take<Destination>(hits);
  auto* const arrivals = arena_.take<Arrival>(hits);

  run(LoadHits{grid, context_.detector, loaded_.columns, loaded_.sources, loaded_.limits, HitConverter(plan_.grid),
               loaded_hits_, slab_hits, &counts_->hits_masked, &counts_->faulty},
      &counts_->loaded, hits);
  run(SizeSlabs{{grid.first_cell, &counts_->cells, most_cells}, slab_hits}, &counts_->slabs, loaded_.slab_count);
  run(CountHits{grid, context_.detector, loaded_hits_, destinations, cell_counts}, &counts_->loaded, hits);
  run(SizeCells{{grid.cell_begin, &counts_->hits, hits}, cell_counts, context_.budget.hits_per_cell}, &counts_->cells,
      most_cells);
  run(FillCells{grid, loaded_hits_, destinations, arrivals}, &counts_->loaded, hits);
  run(OrderCells{grid, arrivals}, &counts_->hits, hits);
  describe_hits();
}

void Batch::describe_hits() {
  const Grid& grid = context_.grid;
  const int hits = loaded_.hit_count;
  const int layers = loaded_.window_count * context_.detector.station_count;
  auto* const extremes = arena_.take<Extremes>(layers, 0);
  run(DescribeHits{grid, context_.detector, loaded_hits_}, &counts_->hits, hits);
  run(FindExtremes{grid, extremes}, &counts_->slabs, loaded_.slab_count);
  run(DescribeLayers{grid, extremes}, &counts_->layers, layers);

  // The bids borrow the memory of the hash table, which is warm and done with.
  const std::size_t bytes = sizeof(std::uint64_t) * kClusterNumbersPerHit * hits;
  executor_.fill(bids_, 0xFF, bytes);
  run(NumberClusters{grid, loaded_hits_, bids_}, &counts_->hits, hits);
  executor_.fill(bids_, 0, bytes);
}

void Batch::find_tracks(const Pass& pass) {
  context_.pass = pass;
  const int hits = loaded_.hit_count;
  build_cells();
  link_cells();
  run(CollectChains{candidates_.list, context_, cells_, candidates_, pass.min_chain - 2}, &counts_->triplets,
      capacity_);
  follow();
  compete();

  int* const before = &counts_->tracks[passes_ % 2];
  int* const after = &counts_->tracks[++passes_ % 2];
  run(KeepWinners{{nullptr, &counts_->winners, tracks_.list.capacity}, candidates_, tracks_, before},
      &counts_->candidates, hits);
  run(AddCounts{before, &counts_->winners, after, &counts_->passes_done}, &counts_->one, 1);
  tracks_.list.size = after;
}

void Batch::build_cells() {
  const auto& [free, doublets, pairs, triplets] = cells_;
  const int hits = loaded_.hit_count;
  run(ListFreeHits{free.list, context_, free}, &counts_->hits, hits);
  if (context_.pass.measure_density) run(MeasureDensity{context_, free}, &counts_->free_hits, hits);
  run(FindDoublets{doublets.list, context_, free, doublets}, &counts_->free_hits, hits);
  run(DescribeDoublets{context_, free, doublets}, &counts_->doublets, capacity_);
  run(PairDoublets{pairs.list, context_, free, doublets, pairs}, &counts_->doublets, capacity_);
  if (loaded_.window_count > 1)
    run(CheckBudget{context_, cells_, &counts_->stop}, &counts_->windows, loaded_.window_count);
  run(FitTriplets{triplets.list, context_, free, doublets, pairs, triplets}, &counts_->pairs, capacity_);
}

void Batch::link_cells() {
  const int stations = context_.detector.station_count;
  int* const begin = counts_->station_triplets.data();
  run(BoundStations{context_.grid, cells_, begin}, &counts_->stations, stations + 1);
  // The first triplets with an inner neighbour end on the fourth station.
  for (int s = 3; s < stations; ++s) {
    run(LinkTriplets{cells_, context_.cuts.neighbour_chi2}, {begin + s, begin + s + 1}, capacity_);
  }
}

void Batch::follow() {
  const int most = candidates_.list.capacity;
  const float hopeless = context_.pass.min_score - context_.cuts.most_gain;
  run(FollowCandidates{context_, candidates_, nullptr, Direction::kInward}, &counts_->candidates, most);
  run(
      ListUnfinished{
          {nullptr, &counts_->unfinished, most}, candidates_, context_.detector.station_count, hopeless, unfinished_},
      &counts_->candidates, most);
  run(FollowCandidates{context_, candidates_, unfinished_, Direction::kOutward}, &counts_->unfinished, most);
}

void Batch::compete() {
  for (int i = 0; i < context_.cuts.bidding_rounds; ++i) {
    const Auction auction{context_, candidates_, bids_, ++round_};
    run(PlaceBids{auction}, &counts_->candidates, loaded_.hit_count);
    run(SettleBids{auction}, &counts_->candidates, loaded_.hit_count);
  }
}

void Batch::merge_clones() {
  const int most = tracks_.list.capacity;
  const Merging merging{context_, tracks_, arena_.take<std::uint64_t>(loaded_.hit_count, 0), arena_.take<int>(most),
                        arena_.take<std::uint64_t>(most, 0)};
  run(MarkLateTracks{merging}, tracks_.list.size, most);
  run(FindContinuations{merging}, tracks_.list.size, most);
  run(JoinTracks{merging}, tracks_.list.size, most);
}

void Batch::fit_tracks() {
  const int most = tracks_.list.capacity;
  int* const own = arena_.take<int>(most);
  int* const first_hit = arena_.take<int>(most + 1);
  run(
      ListOwnTracks{
          {nullptr, &counts_->own_tracks, most}, context_.detector, context_.grid, loaded_.windows, tracks_, own},
      tracks_.list.size, most);
  run(ListHitIds{{first_hit, &counts_->hit_ids, most_hit_ids(loaded_)},
                 context_.grid,
                 loaded_hits_,
                 tracks_,
                 own,
                 output_.hit_ids},
      &counts_->own_tracks, most);
  run(FitOwnTracks{context_.detector, plan_.settings.fit, context_.grid.hits, loaded_.windows, tracks_, own, first_hit,
                   output_.tracks},
      &counts_->own_tracks, most);
}

}  // namespace fles
