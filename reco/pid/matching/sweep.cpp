#include "reco/pid/matching/sweep.hpp"

#include <algorithm>
#include <numbers>
#include <tuple>

namespace fles::downstream {

void Sweep::Branches::clear() {
  branches.clear();
  track_states.clear();
  rows.clear();
}

inline void Sweep::Branches::add(const Branch& branch, int track_state, int row) {
  branches.push_back(branch);
  track_states.push_back(track_state);
  rows.push_back(row);
}

Sweep::Sweep(CpuCode run, const Route& route, const DownstreamSettings& settings,
             Column<PropagatedState<float>>& track_states, Choices& choices)
    : run_(run), route_(route), settings_(settings), track_states_(track_states), choices_(choices) {}

void Sweep::start_section(const Window& window, const Section& section, const FollowCuts& cuts) {
  window_ = &window;
  section_ = &section;
  cuts_ = cuts;
  const Hits& hits = *window.hits;
  const auto from = [&](const Column<float>& column) { return column.data() + window.first_row; };
  hits_ = {from(hits.x), from(hits.y), from(hits.z), from(hits.dx), from(hits.dy), from(hits.dxy), from(hits.dt)};
  grids_.resize(std::max(grids_.size(), section.layers.size()));
  grids_filled_ = 0;
  cut_short_ = false;
}

void Sweep::enter(std::span<const Start> starts) {
  start_branches(starts, 0);
  advance(0, nullptr, false);
}

void Sweep::cross(std::span<const Start> starts, bool retry) {
  start_branches(starts, retry ? -cuts_.retry_penalty : 0);
  for (std::size_t layer = 0; layer < section_->layers.size() && !now_.branches.empty(); ++layer) {
    if (layer == grids_filled_) grids_[grids_filled_++].fill(*window_, section_->layers[layer], settings_.time_sigmas);
    const HitGridView& grid = grids_[layer].view();
    advance(layer, &grid, retry && layer == 0);
    bound_searches(layer);
    weigh_hits(grid, section_->layers[layer].z);

    next_.clear();
    const auto count = static_cast<int>(now_.branches.size());
    for (int branch = 0; branch < count; ++branch) {
      list_options(branch, layer, retry);
      if (branch + 1 < count && now_.branches[branch + 1].track == now_.branches[branch].track) continue;
      if (options_.size() > 1) keep_best_options();
      for (const Option& option : options_) take(option, layer);
      options_.clear();
    }
    std::swap(now_, next_);
  }
}

void Sweep::start_branches(std::span<const Start> starts, float score) {
  now_.clear();
  for (const Start& start : starts)
    now_.add({start.track, kNone, start.score + score, start.score + score, 0, 0}, start.track_state, start.row);
}

void Sweep::advance(std::size_t layer, const HitGridView* grid, bool widen) {
  // What gets through an absorber is a muon. The rest is room for its loss of speed; GeV.
  constexpr float kHeaviestPassing = 0.2F;
  const std::size_t count = now_.branches.size();
  first_arrival_ = static_cast<int>(track_states_.size());
  track_states_.resize(track_states_.size() + count);
  predictions_.resize(count);
  run_(Advance{.route = route_.view(),
               .layer = section_->layers[layer],
               .grid = grid != nullptr ? *grid : HitGridView{},
               .hits = hits_,
               .heaviest_mass =
                   section_->absorbs ? std::min(settings_.heaviest_mass, kHeaviestPassing) : settings_.heaviest_mass,
               .time_sigmas = settings_.time_sigmas,
               .widening = widen ? cuts_.retry_widening : 0,
               .radiation = cuts_.retry_radiation,
               .track_states = track_states_.data(),
               .starts = now_.track_states.data(),
               .rows = now_.rows.data(),
               .arrivals = track_states_.data() + first_arrival_,
               .predictions = grid != nullptr ? predictions_.data() : nullptr},
       count);
}

void Sweep::bound_searches(std::size_t layer) {
  const std::size_t count = now_.branches.size();
  const HitGridView& grid = grids_[layer].view();
  const std::vector<LiveLayer>& layers = section_->layers;
  // If the hit before is another particle's, then that particle goes on to make one more nearby.
  const float sigma = layer > 0 ? settings_.stray_angle * (layers[layer].z - layers[layer - 1].z) : 0;
  const float stray = sigma > 0 ? 1 / (2 * std::numbers::pi_v<float> * square(sigma)) : 0;
  densities_.resize(count);
  boxes_.resize(count);
  run_(MeasureDensities{grid, predictions_.data(), now_.rows.data(), stray, densities_.data()}, count);
  run_(BoundSearches{grid, layers[layer], cuts_.chi2_max, settings_.hit_cost, predictions_.data(), densities_.data(),
                     boxes_.data()},
       count);
}

void Sweep::weigh_hits(const HitGridView& grid, float z) {
  const std::size_t count = now_.branches.size();
  pair_offsets_.resize(count + 1);
  int pairs = 0;
  for (;; pair_room_ *= 2) {
    const int room = std::min(pair_room_, settings_.max_pairs);
    pair_branches_.resize(room + kSpareEntries);
    pair_entries_.resize(room + kSpareEntries);
    const ListHits stage{{pair_offsets_.data(), &pairs, room},
                         grid,
                         boxes_.data(),
                         settings_.hits_per_search,
                         pair_branches_.data(),
                         pair_entries_.data(),
                         &cut_short_};
    if (run_(stage, count)) break;
    if (room == settings_.max_pairs) {
      cut_short_ = true;
      std::ranges::fill(pair_offsets_, 0);
      return;
    }
  }
  chi2s_.resize(pairs + kSpareEntries);
  gains_.resize(pairs + kSpareEntries);
  run_(WeighHits{grid, hits_, z, cuts_.chi2_max, settings_.hit_cost, settings_.time_sigmas, predictions_.data(),
                 densities_.data(), pair_branches_.data(), pair_entries_.data(), chi2s_.data(), gains_.data()},
       pairs);
}

inline void Sweep::list_options(int branch, std::size_t layer, bool retry) {
  const LayerPrediction<float>& prediction = predictions_[branch];
  if (prediction.alive == 0) return;
  const Branch& from = now_.branches[branch];
  const float least = from.peak - settings_.give_up;
  const std::vector<LiveLayer>& layers = section_->layers;
  const bool past_absorber =
      from.choice != kNone && layers[choices_[from.choice].layer].loss_before < layers[layer].loss_before;
  const float start = from.score - (past_absorber ? settings_.absorber_penalty : 0);
  for (int pair = pair_offsets_[branch]; pair < pair_offsets_[branch + 1]; ++pair) {
    const float score = start + gains_[pair];
    if (score < least) continue;
    const int row = grids_[layer].view().rows[pair_entries_[pair]];
    if (!retry || !choices_.is_taken(row)) options_.push_back({score, chi2s_[pair], branch, row});
  }
  const bool is_hole = prediction.expects != 0;
  if (is_hole && from.choice != kNone) {
    Choice& last = choices_[from.choice];
    last.ends_early = true;
    // Among absorbers, it is in those that a particle stops.
    last.missed =
        section_->detector == Detector::kMuch && section_->absorbs ? last.missed + (past_absorber ? 0 : 1) : 1;
  }
  if (is_hole &&
      (from.score < least || from.holes >= cuts_.max_holes || from.holes_in_a_row >= cuts_.max_holes_in_a_row))
    return;
  options_.push_back({from.score - (is_hole ? cuts_.hole_penalty : 0), __builtin_inff(), branch, kNone});
}

inline void Sweep::keep_best_options() {
  // Ids break ties, since the order of rows may depend on how the slice was put together.
  const auto name = [this](const Option& option) {
    const bool has_hit = option.row != kNone;
    return std::tuple(option.branch, has_hit, has_hit ? window_->hits->id[window_->first_row + option.row] : 0);
  };
  if (settings_.mode == FollowMode::kNearest) {
    options_.front() = std::ranges::min(options_, [&](const Option& a, const Option& b) {
      return a.chi2 != b.chi2 ? a.chi2 < b.chi2 : name(a) < name(b);
    });
    options_.erase(options_.begin() + 1, options_.end());
    return;
  }
  float best = options_.front().score;
  for (const Option& option : options_) best = larger(best, option.score);
  std::size_t kept = 0;
  for (const Option& option : options_) {
    options_[kept] = option;
    kept += option.score >= best - settings_.score_margin ? 1 : 0;
  }
  options_.resize(kept);
  if (kept == 1) return;
  std::ranges::sort(options_, [&](const Option& a, const Option& b) {
    return a.score != b.score ? a.score > b.score : name(a) < name(b);
  });
  options_.resize(std::min<std::size_t>(kept, settings_.max_branches));
}

inline void Sweep::take(const Option& option, std::size_t layer) {
  Branch branch = now_.branches[option.branch];
  const int track_state = first_arrival_ + option.branch;
  branch.score = option.score;
  branch.peak = larger(branch.peak, option.score);
  if (option.row != kNone) {
    const Choice before = branch.choice == kNone ? Choice{} : choices_[branch.choice];
    branch.choice = choices_.add(branch.track, {.before = branch.choice,
                                                .track_state = track_state,
                                                .row = option.row,
                                                .score = option.score,
                                                .chi2 = before.chi2 + option.chi2,
                                                .layer = static_cast<std::uint8_t>(layer),
                                                .hits = static_cast<std::uint8_t>(before.hits + 1),
                                                .holes = branch.holes});
    branch.holes_in_a_row = 0;
  } else if (predictions_[option.branch].expects != 0) {
    ++branch.holes;
    ++branch.holes_in_a_row;
  }
  next_.add(branch, track_state, option.row);
}

}  // namespace fles::downstream
