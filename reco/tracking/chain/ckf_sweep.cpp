#include "reco/tracking/chain/ckf_sweep.hpp"

#include <algorithm>

namespace fles {

bool CkfCounts::need_more_than(int room) const {
  return std::max({seeds, options, tips, branches[0], branches[1]}) > room || links > CkfSweep::kLinksPerRoom * room ||
         matches > CkfSweep::kMatchesPerRoom * room;
}

CkfSweep::CkfSweep(const StageQueue& run, Arena& arena, const CkfCuts& cuts, CkfCounts* counts, int room)
    : run_(run), counts_(counts), room_(room), step_{} {
  const auto list = [&](int* size) { return List{arena.take<int>(room + 1), size, room}; };
  step_.cuts = cuts;
  step_.seeds = arena.take<SeedLabel>(room);
  step_.links = arena.take<Link>(kLinksPerRoom * room);
  for (std::size_t turn = 0; turn < branches_.size(); ++turn) {
    branches_[turn] = {list(&counts->branches[turn]), &counts->first_link[turn], arena.take<BranchState<float>>(room),
                       arena.take<Prediction<float>>(room)};
  }
  const int matches = kMatchesPerRoom * room;
  matches_ = {{arena.take<int>(room + 1), &counts->matches, matches},
              {arena.take<int>(matches), arena.take<int>(matches)},
              arena.take<float>(matches)};
  picks_ = {arena.take<Pick>(matches + room), arena.take<int>(room)};
  options_ = {list(&counts->options), arena.take<Link>(room)};
  chosen_ = arena.take<int>(room);
}

void CkfSweep::start(const FinderContext& context, Direction direction) {
  step_.context = context;
  step_.direction = direction;
  step_.branches = branches_[0];
  step_.branches.list.size = &counts_->seeds;
  step_.branches.first_link = &counts_->zero;
}

void CkfSweep::seed(const FinderContext& context, const Candidates& chains) {
  start(context, Direction::kInward);
  // Those hits made the seed, so they can lower the score but not raise it.
  step_.opening_reward = {.most = 0};
  run_(SeedFromChains{{nullptr, &counts_->seeds, room_}, step_, chains}, chains.list.size, chains.list.capacity);
}

void CkfSweep::seed(const FinderContext& context, const Seed* seeds, const int* count, int most, Direction direction) {
  start(context, direction);
  // Against a loose seed any hit looks like chance, and holes would win before the branch has a line.
  constexpr float kLeastOpeningReward = 10;
  step_.opening_reward = {.least = kLeastOpeningReward};
  run_(TakeSeeds{{nullptr, &counts_->seeds, room_}, step_, seeds}, count, most);
}

void CkfSweep::follow(const Candidates& tracks, Candidate::State state) {
  const int stations = step_.context.detector.station_count;
  for (int step = 0; step < stations; ++step) {
    step_.station = step_.direction == Direction::kOutward ? step : stations - 1 - step;
    const int turn = (step + 1) % 2;
    take_step(branches_[turn], &counts_->first_link[turn]);
  }
  run_(BuildTracks{tracks.list, step_, tracks, state}, &counts_->links, kLinksPerRoom * room_);
}

void CkfSweep::take_step(const Branches& next, int* first_link) {
  const ItemGuess likely{room_ / 4 + 1, room_};
  const int* const branches = step_.branches.list.size;
  run_(ListMatches{matches_.list, step_, matches_}, branches, likely);
  run_(TestMatches{step_, matches_}, &counts_->matches, matches_.list.capacity);
  run_(PickMatches{step_, matches_, picks_}, branches, likely);
  run_(ListOptions{options_.list, step_, matches_, picks_, options_}, branches, likely);
  run_(ChooseBranches{next.list, step_, &counts_->seeds, options_, chosen_}, &counts_->seeds, likely);
  run_(ReserveLinks{step_.branches, next, first_link, {nullptr, &counts_->links, kLinksPerRoom * room_}, run_.stop},
       &counts_->one, 1);
  run_(AdvanceBranches{step_, options_, chosen_, next}, next.list.size, likely);
  step_.branches = next;
}

}  // namespace fles
