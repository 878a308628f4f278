#include "reco/pid/matching/follower.hpp"

#include <algorithm>
#include <numeric>

#include "reco/data/refusals.hpp"
#include "reco/data/time_after.hpp"
#include "reco/exec/timed.hpp"

namespace fles::downstream {
namespace {

/// The stages in a Profile, in the order of Detector.
constexpr std::array<std::string_view, 4> kStageNames{"FollowMuch", "FollowTrd", "MatchTof", "ReachRich"};

void check_track(const Track& track) {
  const TrackState& a = track.first;
  const TrackState& b = track.last;
  const float sum = a.x + a.y + a.z + a.tx + a.ty + a.qp + b.x + b.y + b.z + b.tx + b.ty + b.qp + b.time_fraction;
  if (!std::isfinite(std::reduce(b.covariances.begin(), b.covariances.end(), sum)))
    refuse_track(track, "its states are not finite");
  if (!HitLimits::is_time({b.time_ns, 0})) refuse_track(track, "its time is 2^62 ns or more from zero");
}

}  // namespace

FollowPlan::FollowPlan(const Setup& setup, const DownstreamSettings& own, const Settings& tracker)
    : route(setup, tracker.finder.mass), settings(own), assumed_momentum(tracker.fit.assumed_momentum) {
  for (const DownstreamLayer& layer : setup.downstream.layers) {
    std::optional<TrdLikelihood>& likelihood = likelihoods.emplace_back();
    if (layer.detector == Detector::kTrd) likelihood.emplace(layer.signal);
  }
}

Follower::Follower(const FollowPlan& plan, CpuCode run, Profile* profile)
    : plan_(plan),
      run_(run),
      profile_(profile),
      choices_(plan.settings),
      sweep_(run, plan.route, plan.settings, track_states_, choices_) {}

bool Follower::run(const Window& window, std::span<const Track> tracks, std::span<Identity> identities,
                   Column<std::uint64_t>& hit_ids) {
  window_ = &window;
  tracks_ = tracks;
  identities_ = identities;
  complete_ = true;
  at_rich_.clear();
  if (tracks.empty()) return true;
  timed(profile_, "StartStates", [&] { depart(); });
  for (const Section& section : plan_.route.sections()) {
    timed(profile_, kStageNames[static_cast<std::size_t>(section.detector)], [&] {
      sort_starts();
      sweep_.start_section(window, section, cuts_for(section));
      return section.detector == Detector::kRich ? enter_rich() : cross(section);
    });
  }
  write_hits(hit_ids);
  return complete_;
}

void Follower::depart() {
  const Route& route = plan_.route;
  departures_.resize(tracks_.size());
  for (std::size_t i = 0; i < tracks_.size(); ++i) {
    const Track& track = tracks_[i];
    check_track(track);
    const TrackState& first = track.first;
    const TrackState& last = track.last;
    const float t = static_cast<float>(last.time_ns - window_->origin_ns) + last.time_fraction;
    departures_[i] = {.last = {last.z, last.x, last.y, last.tx, last.ty, last.qp, last.covariances, t},
                      .waypoint = static_cast<float>(route.station_at(last.z)),
                      .least_qp2 = track.momentum_measured != 0 ? 0 : 1 / square(plan_.assumed_momentum),
                      .first_position = {first.x, first.y},
                      .first_slope = {first.tx, first.ty},
                      .first_z = first.z,
                      .first_qp = first.qp,
                      .first_field = route.view().waypoints[route.station_at(first.z)].field};
    identities_[i] = {};
    identities_[i].ring = kNoRing;
  }
  track_states_.resize(tracks_.size());
  run_(StartStates{route.view(), plan_.settings.heaviest_mass, departures_.data(), track_states_.data()},
       tracks_.size());

  starts_.clear();
  for (int track = 0; track < std::ssize(tracks_); ++track) {
    if (track_states_[track].reserve >= 0) starts_.push_back({track, track, kNone});
  }
  complete_ = starts_.size() == tracks_.size();
  choices_.start_window(window_->row_count);
  electron_odds_.assign(tracks_.size(), 1);
  attached_.clear();
}

/// By waypoint, so that few lanes wait for others to catch up.
void Follower::sort_starts() {
  const auto waypoint = [&](const Start& start) { return static_cast<int>(track_states_[start.track_state].waypoint); };
  numbers_.assign(plan_.route.size() + 1, 0);
  for (const Start& start : starts_) ++numbers_[waypoint(start) + 1];
  std::partial_sum(numbers_.begin(), numbers_.end(), numbers_.begin());
  other_starts_.resize(starts_.size());
  for (const Start& start : starts_) other_starts_[numbers_[waypoint(start)]++] = start;
  std::swap(starts_, other_starts_);
}

void Follower::enter_rich() {
  auto track_state = static_cast<int>(track_states_.size());
  sweep_.enter(starts_);
  at_rich_.resize(tracks_.size());
  std::ranges::transform(tracks_, at_rich_.begin(), &Track::last);
  other_starts_.clear();
  for (const Start& start : starts_) {
    const PropagatedState<float>& there = track_states_[track_state++];
    if (there.reserve < 0) continue;
    other_starts_.push_back({start.track, track_state - 1, kNone});
    const FittedState<float> s = state_of(there.filter);
    const Time time = time_after(window_->origin_ns, s.t);
    at_rich_[start.track] = {s.z, s.x, s.y, s.tx, s.ty, s.qp, s.covariances, time.fraction, time.ns};
  }
  std::swap(starts_, other_starts_);
}

void Follower::cross(const Section& section) {
  const FollowCuts& cuts = cuts_for(section);
  const auto first_entry = static_cast<int>(track_states_.size());
  choices_.start_section(tracks_.size(), cuts);
  sweep_.cross(starts_, false);
  numbers_.resize(starts_.size());
  std::ranges::transform(starts_, numbers_.begin(), &Start::track);
  choices_.settle(numbers_);
  // What gets through an absorber is a muon, whose errors are right as they are.
  if (!section.absorbs && (cuts.retry_widening > 1 || cuts.retry_radiation > 0)) retry(section, first_entry);
  complete_ = complete_ && !sweep_.cut_short();

  const bool counts_layers = section.absorbs || section.detector == Detector::kMuch;
  other_starts_.clear();
  for (int i = 0; i < std::ssize(starts_); ++i) {
    Start next{starts_[i].track, first_entry + i, kNone};
    if (track_states_[next.track_state].reserve < 0) continue;
    Choice last{};
    if (const int winner = choices_.winner(next.track); winner != kNone) {
      record(section, next.track, winner);
      last = choices_[winner];
      next = {next.track, last.track_state, last.row};
    }
    const int missing = counts_layers ? layers_ahead(section, next.track_state, last.hits > 0 ? last.layer + 1 : 0) : 0;
    if (section.detector == Detector::kMuch) identities_[next.track].much_layers += last.hits + last.holes + missing;
    if (section.absorbs || starts_[i].score < 0) {
      const float penalty = section.absorbs && section.detector == Detector::kMuch ? plan_.settings.unseen_penalty : 0;
      next.score = smaller((last.hits > 0 ? last.score : starts_[i].score) - penalty, 0.0F);
    }
    // One that an absorber has stopped would only pick up the hits of others.
    constexpr int kMostMissing = 2;
    if (!section.absorbs || missing <= std::min(cuts.max_holes_in_a_row, kMostMissing)) other_starts_.push_back(next);
  }
  std::swap(starts_, other_starts_);
}

void Follower::retry(const Section& section, int first_entry) {
  other_starts_.clear();
  numbers_.clear();
  for (int i = 0; i < std::ssize(starts_); ++i) {
    const int track = starts_[i].track;
    const int winner = choices_.winner(track);
    const bool lacks_hits =
        winner == kNone ? track_states_[first_entry + i].reserve >= 0 && layers_ahead(section, first_entry + i, 0) > 0
                        : !choices_[winner].is_complete();
    if (!lacks_hits) continue;
    choices_.release(track);
    other_starts_.push_back({track, first_entry + i, kNone, starts_[i].score});
    numbers_.push_back(track);
  }
  sweep_.cross(other_starts_, true);
  choices_.settle(numbers_);
}

void Follower::record(const Section& section, int track, int winner) {
  const Hits& hits = *window_->hits;
  const Choice& last = choices_[winner];
  const PropagatedState<float>& there = track_states_[last.track_state];
  Identity& identity = identities_[track];
  for (int c = winner; c != kNone; c = choices_[c].before)
    attached_.push_back({track, choices_[c].row, static_cast<int>(identity.hit_count()) + choices_[c].hits - 1});

  const Heading<float> heading = heading_of(there.filter.slope);
  if (section.detector == Detector::kMuch) {
    identity.much_hits += last.hits;
    identity.much_chi2 += last.chi2;
  } else if (section.detector == Detector::kTrd) {
    identity.trd_hits += last.hits;
    identity.trd_chi2 += last.chi2;
    const float momentum =
        tracks_[track].momentum_measured != 0 ? momentum_of(there.filter.qp) : plan_.assumed_momentum;
    const auto passage = TrdLikelihood::Passage::of(momentum, heading.path);
    double& odds = electron_odds_[track];
    for (int c = winner; c != kNone; c = choices_[c].before) {
      const std::optional<TrdLikelihood>& likelihood = plan_.likelihoods[section.layers[choices_[c].layer].number];
      odds *= likelihood.value().ratio(passage, hits.deposit[window_->first_row + choices_[c].row]);
    }
    identity.trd_electron = static_cast<float>(odds / (1 + odds));
  } else {
    const std::size_t row = window_->first_row + last.row;
    identity.tof_hits += last.hits;
    identity.tof_chi2 += last.chi2;
    identity.tof_ns = hits.time_ns[row];
    identity.tof_fraction = hits.time_fraction[row];
    identity.sigma_tof = hits.dt[row];
    const Vec2<float> miss = Vec2<float>{hits.x[row], hits.y[row]} - there.filter.position;
    identity.length = there.length + (dot(heading.slope, miss) + (hits.z[row] - there.filter.z)) / heading.path;
  }
}

/// The layers from `first_layer` on that a muon would cross, on a straight line and with a typical loss of energy.
int Follower::layers_ahead(const Section& section, int track_state, std::size_t first_layer) const {
  const Filter<float>& f = track_states_[track_state].filter;
  const float mass = plan_.route.view().mass;
  const float range = (sqrt(square(momentum_of(f.qp)) + square(mass)) - mass) / path_factor(f.slope);
  const float lost = section.layers[first_layer > 0 ? first_layer - 1 : 0].loss_before;
  int count = 0;
  for (const LiveLayer& layer : std::span(section.layers).subspan(first_layer)) {
    if (layer.loss_before - lost > range) break;
    count += layer.holds<float>(f.position + f.slope * (layer.z - f.z), {0, 0}) ? 1 : 0;
  }
  return count;
}

const FollowCuts& Follower::cuts_for(const Section& section) const {
  const DownstreamSettings& settings = plan_.settings;
  if (section.detector == Detector::kMuch) return settings.much;
  return section.detector == Detector::kTrd ? settings.trd : settings.tof;
}

void Follower::write_hits(Column<std::uint64_t>& hit_ids) {
  std::size_t end = hit_ids.size();
  for (Identity& identity : identities_) identity.first_hit = std::exchange(end, end + identity.hit_count());
  hit_ids.resize(end);
  for (const auto& [track, row, place] : attached_)
    hit_ids[identities_[track].first_hit + place] = window_->hits->id[window_->first_row + row];
}

}  // namespace fles::downstream
