#include "reco/kfparticle/decay_finder.hpp"

#include <algorithm>
#include <stdexcept>

#include "reco/exec/stage_queue.hpp"
#include "reco/kfparticle/candidates.hpp"
#include "reco/kfparticle/combinations.hpp"

namespace fles {

DecayFinder::DecayFinder(Executor& executor, const VolumeView& volume, std::span<const Search> searches,
                         const EventSettings& settings, const FitSettings& fit, const LeptonIdentification& leptons)
    : executor_(executor),
      table_block_(executor),
      tables_(TableWriter::fill(executor, table_block_,
                                [&](TableWriter& writer) { return write_tables(searches, writer); })),
      fit_(fit),
      leptons_(leptons),
      tally_(executor),
      counts_(tally_.reset()),
      batch_arena_(executor),
      mother_arena_(executor),
      daughter_arena_(executor),
      fit_arena_(executor),
      sorter_(executor),
      sets_{Buffer<DaughterSet>(executor), Buffer<DaughterSet>(executor)},
      candidates_(executor),
      candidate_tracks_(executor),
      candidate_daughters_(executor),
      context_{volume, tables_.searches, settings, {}, {}, nullptr, nullptr, {}} {}

FoundDecays DecayFinder::find(const EventBatch& batch, std::uint64_t* cut_flows) {
  context_.batch = batch;
  context_.candidates = {};
  context_.cut_flows = cut_flows;
  candidates_.clear();
  candidate_tracks_.clear();
  candidate_daughters_.clear();
  if (batch.event_count == 0 || tables_.generations.empty()) return {};
  if (std::int64_t{batch.event_count} * tables_.searches.size() >= 1 << 27) {
    throw std::length_error("a batch has too many events for a menu of so many channels");
  }

  batch_arena_.reset();
  measure_tracks();
  // The lanes fit in the cache, and a GPU has enough threads.
  const int most_fits = executor_.shares_host_memory() ? 1 << 9 : 1 << 16;
  for (const Generation& generation : tables_.generations) {
    const int searches = 2 * generation.channels.size() * batch.event_count;
    if (generation.candidate_slots.size() > 0) list_mothers(generation);
    const Table<DaughterSet> sets = combine(generation, searches, list_daughters(generation, searches));
    for (int first = 0; first < sets.size(); first += most_fits) {
      fit(generation, {sets.first + first, std::min(sets.size() - first, most_fits)});
    }
  }

  const DecayCandidates& candidates = context_.candidates;
  if (candidates.count == 0) return {};
  auto* const rows = batch_arena_.take<std::uint64_t>(candidates.count);
  StageQueue{executor_, &counts_->stop}(ListStoredCandidates{list_of(candidates.count), context_, rows},
                                        candidates.count);
  const int stored = tally_.fetch().listed;
  SortField channel = SortField::of(&candidates.rows->decay.channel, bits_for(tables_.searches.size()));
  channel.stride = sizeof(DecayCandidate);
  const SortField event = SortField::of(candidates.rows, &DecayCandidate::event, bits_for(batch.event_count));
  return {candidates, {sorter_.sort(rows, stored, {channel, event}), stored}};
}

template <class Attempt>
int DecayFinder::list_within(int& room, const Attempt& attempt) {
  constexpr int kLeastRoom = 1 << 10;
  constexpr int kMostRoom = 1 << 26;
  room = std::max(room, kLeastRoom);
  for (bool is_retry = false;; is_retry = true) {
    attempt(list_of(room), is_retry);
    if (const Counts counts = tally_.fetch(); counts.stop == 0) return counts.listed;
    tally_.reset();
    if (room >= kMostRoom)
      throw std::length_error("a batch has over 2^26 combinations of daughters; lower events.max_fits");
    room *= 2;
  }
}

void DecayFinder::measure_tracks() {
  const StageQueue run{executor_, &counts_->stop};
  const EventBatch& batch = context_.batch;
  vertices_ = batch_arena_.take<Point<float>>(batch.event_count);
  auto* const usable = batch_arena_.take<UsableTrack>(batch.tracks.count);
  run(ListPrimaryVertices{batch.events, vertices_}, batch.event_count);
  run(MeasureTracks{list_of(batch.tracks.count), context_.volume, batch, vertices_, leptons_,
                    tables_.least_chi2_primary, tables_.identity_cuts, usable},
      batch.tracks.count);
  const int count = tally_.fetch().listed;
  context_.usable = usable;
  context_.used[kAsFitted] = {batch.tracks.parameters, batch.tracks.paths};
  for (const TrackUse use : {kRotated, kAsMother}) {
    if (!tables_.uses[use]) continue;
    const RecastTracks recast{context_, fit_, use, batch_arena_.take<TrackParameters<float>>(batch.tracks.count),
                              batch_arena_.take<Path<float>>(batch.tracks.count)};
    run(recast, count);
    context_.used[use] = {recast.parameters, recast.paths};
  }
  usable_by_group_ = {
      sorter_.sort(nullptr, count,
                   {SortField::of(context_.usable, &UsableTrack::group, bits_for(2LL * batch.event_count))}),
      count};
}

void DecayFinder::list_mothers(const Generation& generation) {
  const StageQueue run{executor_, &counts_->stop};
  const int candidates = context_.candidates.count;
  const int count = list_within(mother_room_, [&](List list, bool /*is_retry*/) {
    mother_arena_.reset();
    mothers_ = {mother_arena_.take<int>(candidates + 1),
                mother_arena_.take<MothersAsDaughters::Row>(list.capacity),
                mother_arena_.take<ParticleState<float>>(list.capacity),
                mother_arena_.take<float>(list.capacity),
                mother_arena_.take<TrackParameters<float>>(list.capacity),
                mother_arena_.take<Path<float>>(list.capacity)};
    list.offsets = mothers_.first_of_candidate;
    run(ListMothers{list, context_, generation.candidate_slots, mothers_}, candidates);
  });
  run(ConstrainMasses{mothers_.particles, mothers_.masses, mothers_.particles}, count);
  run(ParametriseMothers{context_, mothers_}, count);
  run(ExtrapolateToTarget{context_.volume, mothers_.parameters, mothers_.paths,
                          mother_arena_.take<Crossing<float>>(count)},
      count);
}

int DecayFinder::list_daughters(const Generation& generation, int searches) {
  daughter_room_ = std::max(daughter_room_, usable_by_group_.size());
  return list_within(daughter_room_, [&](const List& list, bool /*is_retry*/) {
    daughter_arena_.reset();
    // An odd number of cache lines, so that the columns do not compete for one set of the cache.
    const int stride = ((list.capacity / kMostLanes + 2) | 1) * kMostLanes;
    daughters_ = {daughter_arena_.take<EventSearch>(searches), daughter_arena_.take<PossibleDaughter>(list.capacity),
                  daughter_arena_.take<float>(std::size_t{kFields<Path>} * stride), stride};
    StageQueue{executor_, &counts_->stop}(
        ListDaughters{list, context_, generation.channels, usable_by_group_, mothers_, daughters_}, searches);
  });
}

Table<DaughterSet> DecayFinder::combine(const Generation& generation, int searches, int daughters) {
  const StageQueue run{executor_, &counts_->stop};
  Table<DaughterSet> so_far{nullptr, daughters};
  for (int slot = 1; slot < generation.most_daughters && so_far.size() > 0; ++slot) {
    DaughterSet* sets = nullptr;
    const int count = list_within(set_room_, [&](const List& list, bool is_retry) {
      sets = sets_[slot % 2].reserve(list.capacity);
      run(PlanStep{context_, daughters_.searches, slot, is_retry ? PlanStep::kRetry : PlanStep::kFirstTry}, searches);
      if (slot == 1) return run(CombineDaughters<true>{list, context_, daughters_, nullptr, slot, sets}, daughters);
      run(CombineDaughters<false>{list, context_, daughters_, so_far.first, slot, sets}, so_far.size());
    });
    so_far = {sets, count};
  }
  run(PlanStep{context_, daughters_.searches, generation.most_daughters, PlanStep::kAfterLastStep}, searches);
  return so_far;
}

void DecayFinder::fit(const Generation& generation, Table<DaughterSet> sets) {
  const StageQueue run{executor_, &counts_->stop};
  const int most = sets.size();
  fit_arena_.reset();
  const Fits fits{
      .stride = generation.most_daughters,
      .set = fit_arena_.take<int>(most),
      .daughters = fit_arena_.take<TrackParameters<float>>(static_cast<std::size_t>(most) * generation.most_daughters),
      .topologies = fit_arena_.take<Topology>(most),
      .start_z = fit_arena_.take<float>(most),
      .events = fit_arena_.take<int>(most),
      .mothers = fit_arena_.take<Mother<float>>(most),
      .produced = fit_arena_.take<Produced<float>>(most)};
  auto* const passed = fit_arena_.take<PassedFit>(most);
  run(QueueFits{{nullptr, &counts_->fits, most}, context_, daughters_, mothers_.parameters, sets.first, fits}, most);
  run(FitMothers{context_.volume, fits.daughters, fits.stride, fits.topologies, fits.start_z, fits.mothers},
      &counts_->fits, most);
  run(ConstrainProductions{context_.volume, &fits.mothers->particle, sizeof(Mother<float>), vertices_, fits.events,
                           fits.produced},
      &counts_->fits, most);
  run(CutFits{list_of(most), context_, daughters_, sets.first, fits, passed}, &counts_->fits, most);

  const int count = tally_.fetch().listed;
  const auto first_candidate = static_cast<int>(candidates_.extend(count));
  const auto tracks_each = static_cast<std::size_t>(generation.most_tracks);
  const std::size_t first_track = candidate_tracks_.extend(count * tracks_each);
  const std::size_t first_daughter = candidate_daughters_.extend(static_cast<std::size_t>(count) * fits.stride);
  context_.candidates = {candidates_.data(),      candidate_tracks_.data(), candidate_daughters_.data(),
                         first_candidate + count, candidate_tracks_.size(), candidate_daughters_.size()};
  run(StoreCandidates{context_, daughters_, sets.first, fits, passed, first_candidate, first_track, tracks_each,
                      first_daughter},
      count);
}

}  // namespace fles
