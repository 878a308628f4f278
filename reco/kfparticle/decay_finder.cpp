#include "reco/kfparticle/decay_finder.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace fles {
namespace {

Decay decay_of(const ParticleState<float>& body, const Produced<float>& produced) {
  const Tuple<float, 7>& state = body.estimate.state;
  Decay decay{};
  decay.ndf = static_cast<std::int32_t>(body.ndf);
  decay.chi2 = body.chi2;
  decay.mass = body.mass();
  decay.sigma_mass = body.mass_error();
  std::tie(decay.x, decay.y, decay.z) = std::tuple(state(0), state(1), state(2));
  std::tie(decay.px, decay.py, decay.pz) = std::tuple(state(3), state(4), state(5));
  decay.chi2_primary = produced.chi2;
  decay.decay_length = produced.length;
  decay.sigma_decay_length = produced.length_error;
  decay.ctau = produced.ctau;
  decay.sigma_ctau = produced.ctau_error;
  return decay;
}

/// Counts the cuts that the values pass in a row. Returns whether that is all.
bool flows_through(std::span<const Bounds> cuts, const Values& values, std::span<std::uint64_t> flow) {
  const std::size_t passed = cuts_passed(cuts, values);
  for (std::uint64_t& count : flow.first(passed)) ++count;
  return passed == cuts.size();
}

}  // namespace

DecayFinder::DecayFinder(CpuCode run, const VolumeView& volume, std::span<const Search> searches,
                         const EventSettings& settings, const LeptonIdentification& judge)
    : run_(run),
      volume_(volume),
      searches_(searches),
      settings_(settings),
      judge_(judge),
      least_chi2_primary_(std::numeric_limits<float>::infinity()) {
  for (const Search& search : searches) {
    for (const Slot& slot : search.slots) {
      if (slot.channel != kNone) continue;
      std::vector<Bounds> on_identity = slot.cuts;
      std::erase_if(on_identity, [](const Bounds& cut) { return cut.variable >= kHits; });
      if (!on_identity.empty()) {
        identity_cuts_.push_back(std::move(on_identity));
        continue;
      }
      const auto cut = std::ranges::find(slot.cuts, kChi2Primary, &Bounds::variable);
      least_chi2_primary_ = std::min(least_chi2_primary_, cut == slot.cuts.end() ? 0 : cut->min);
    }
  }
  meetings_.resize(settings.max_fits);
  next_meetings_.resize(settings.max_fits);
}

void DecayFinder::find(const EventBatch& batch, std::span<std::vector<std::uint64_t>> cut_flows) {
  batch_ = batch;
  candidates_.clear();
  candidate_tracks_.clear();
  sort_tracks();
  for (std::size_t channel = 0; channel < searches_.size(); ++channel) {
    search(static_cast<int>(channel), cut_flows[channel]);
  }
}

void DecayFinder::sort_tracks() {
  Identity unseen{};
  unseen.ring = kNoRing;
  primaries_.clear();
  for (const Event& event : batch_.events) primaries_.push_back({{event.x, event.y, event.z}, {event.covariances}, {}});
  usable_.resize(std::max(usable_.size(), 2 * batch_.events.size()));
  for (std::size_t list = 0; list < 2 * batch_.events.size(); ++list) usable_[list].clear();
  for (int track = 0; track < std::ssize(batch_.tracks); ++track) {
    const int event = batch_.event_of_track[track];
    if (event == kNone || batch_.tracks[track].momentum_measured == 0) continue;
    const TrackParameters<float>& flight = batch_.flights[track];
    TrackValues values =
        measure_track(volume_, batch_.tracks[track], flight, batch_.crossings[track], primaries_[event]);
    judge_.measure(batch_.identities.empty() ? unseen : batch_.identities[track], values);
    if (values[kChi2Primary] >= least_chi2_primary_ ||
        std::ranges::any_of(identity_cuts_, [&](const auto& cuts) { return passes(cuts, values); })) {
      usable_[2 * event + (flight.charge < 0 ? 1 : 0)].push_back({track, values});
    }
  }
}

void DecayFinder::search(int channel, std::span<std::uint64_t> flow) {
  constexpr std::size_t kLongestQueue = 256;  // Its memory then stays in the cache.
  const Search& search = searches_[channel];
  launched_flights_.clear();
  for (std::size_t d = 0; d < search.slots.size(); ++d) {
    if (search.slots[d].channel != kNone) launch(search.slots[d], launched_[d]);
  }
  launched_paths_.resize(launched_flights_.size());
  launched_crossings_.resize(launched_flights_.size());
  run_(ExtrapolateToTarget{volume_, launched_flights_.data(), launched_paths_.data(), launched_crossings_.data()},
       launched_flights_.size());

  for (int event = 0; event < std::ssize(batch_.events); ++event) {
    for (int sign = 1; sign >= (search.antiparticle ? -1 : 1); sign -= 2) {
      std::size_t filled = 0;
      while (filled < search.slots.size() && fill_pool(filled, search.slots[filled], {event, sign})) ++filled;
      if (filled < search.slots.size()) continue;
      if (meet(search, flow)) {
        queue_fits(search, {event, sign});
      } else {
        batch_.events[event].flagged = 1;
      }
    }
    if (events_.size() >= kLongestQueue) fit_queue(channel, flow);
  }
  fit_queue(channel, flow);
}

void DecayFinder::launch(const Slot& slot, std::vector<Member>& launched) {
  launched.clear();
  bodies_.clear();
  for (const DecayCandidate& candidate : candidates_of(slot.channel)) {
    if (!passes(slot.cuts, candidate.values)) continue;
    launched.push_back({kNone, static_cast<int>(&candidate - candidates_.data()), kNone, candidate.values[kP],
                        candidate.values[kChi2Primary]});
    bodies_.push_back(candidate.body);
  }
  if (slot.hypothesis.mass >= 0)
    run_(ConstrainMasses{bodies_.data(), slot.hypothesis.mass, bodies_.data()}, bodies_.size());
  for (std::size_t i = 0; i < launched.size(); ++i) {
    // Collinear daughters have fixed the mass already.
    if (bodies_[i].status == kMassIsFixed) bodies_[i] = candidates_[launched[i].candidate].body;
    if (bodies_[i].status != kFitted) continue;
    launched[i].launched = static_cast<int>(launched_flights_.size());
    launched_flights_.push_back(parameters_of<OneLane<float>>(volume_, bodies_[i]));
  }
  std::erase_if(launched, [](const Member& member) { return member.launched == kNone; });
}

bool DecayFinder::fill_pool(std::size_t daughter, const Slot& slot, const Combination& of) {
  Pool& pool = pools_[daughter];
  pool.members.clear();
  pool.paths.clear();
  const int sign = slot.sign * of.sign;
  if (slot.channel == kNone) {
    for (const Usable& usable : usable_[2 * of.event + (sign < 0 ? 1 : 0)]) add_track(pool, slot, usable);
    return !pool.members.empty();
  }
  const auto event_of = [&](const Member& member) { return candidates_[member.candidate].event; };
  const std::vector<Member>& launched = launched_[daughter];
  auto member = std::ranges::lower_bound(launched, of.event, {}, event_of);
  for (; member != launched.end() && event_of(*member) == of.event; ++member) {
    const DecayCandidate& candidate = candidates_[member->candidate];
    if (candidate.sign * sign < 0) continue;
    pool.members.push_back(*member);
    pool.paths.push_back(launched_paths_[member->launched]);
    pool.paths.back().end += 3 * sqrt(candidate.body.estimate.covariance(2, 2));
  }
  return !pool.members.empty();
}

void DecayFinder::add_track(Pool& pool, const Slot& slot, const Usable& usable) const {
  if (!batch_.species.empty() && (batch_.species[usable.track] & slot.species) == 0) return;
  const Hypothesis& hypothesis = slot.hypothesis;
  const float widening = hypothesis.widening(batch_.flights[usable.track]);
  TrackValues values = usable.values;
  values[kP] *= hypothesis.units;
  values[kPt] *= hypothesis.units;
  values[kChi2Primary] /= widening;
  values[kChi2Ndf] /= widening;
  if (!passes(slot.cuts, values)) return;

  pool.members.push_back({usable.track, kNone, kNone, values[kP], values[kChi2Primary]});
  Path<float>& path = pool.paths.emplace_back(batch_.paths[usable.track]);
  path.error = path.error * sqrt(widening);
  path.error_per_s = path.error_per_s * sqrt(widening);
  path.p = values[kP];
  path.energy = sqrt(square(path.p) + square(hypothesis.mass));
}

bool DecayFinder::meet(const Search& search, std::span<std::uint64_t> flow) {
  const std::vector<float>& masses = search.daughter_masses;
  std::uint64_t combinations = 0;
  meeting_count_ = pools_[0].members.size();
  for (std::size_t d = 1; d < search.slots.size() && meeting_count_ > 0; ++d) {
    const std::vector<Path<float>>& paths = pools_[d].paths;
    combinations += meeting_count_ * paths.size();
    if (combinations > static_cast<std::uint64_t>(settings_.max_combinations)) return false;

    const bool is_last = d + 1 == search.slots.size();
    const float to_come = std::accumulate(masses.begin() + static_cast<std::ptrdiff_t>(d) + 1, masses.end(), 0.0F);
    const auto columns = in_columns<Path>(columns_, static_cast<int>(paths.size()), [&](int i) { return paths[i]; });
    int size = 0;
    const auto meet_next = [&]<bool kFirstPair>() {
      run_(CombineDaughters<kFirstPair>{{nullptr, &size, settings_.max_fits},
                                        volume_,
                                        pools_[0].paths.data(),
                                        meetings_.data(),
                                        static_cast<int>(d),
                                        columns,
                                        search.collinear,
                                        search.meeting_chi2 * static_cast<float>(2 * d - 1),
                                        is_last && search.least_mass > 0 ? square(search.least_mass) : -1.0F,
                                        square(search.most_mass - to_come),
                                        next_meetings_.data()},
           meeting_count_);
    };
    d == 1 ? meet_next.operator()<true>() : meet_next.operator()<false>();
    if (size > settings_.max_fits) return false;
    const auto end =
        std::copy_if(next_meetings_.begin(), next_meetings_.begin() + size, meetings_.begin(),
                     [&](const DaughterSet& meeting) { return is_allowed(meeting, d, search.slots[d].twin); });
    meeting_count_ = static_cast<std::size_t>(end - meetings_.begin());
  }
  flow[Search::kCombinations] += combinations;
  flow[Search::kMeetings] += meeting_count_;
  return true;
}

/// No track may be used twice, and twins must be in order.
bool DecayFinder::is_allowed(const DaughterSet& meeting, std::size_t daughter, int twin) const {
  const auto member = [&](std::size_t d) -> const Member& { return pools_[d].members[meeting.members[d]]; };
  const std::span<const int> tracks = tracks_of(member(daughter));
  for (std::size_t d = 0; d < daughter; ++d) {
    if (std::ranges::find_first_of(tracks, tracks_of(member(d))) != tracks.end()) return false;
  }
  const auto rank = [](const Member& m) { return std::tuple(m.p, m.track, m.candidate); };
  return twin == kNone || rank(member(twin)) > rank(member(daughter));
}

std::span<const int> DecayFinder::tracks_of(const Member& member) const {
  return member.track != kNone ? std::span(&member.track, 1) : tracks_of(candidates_[member.candidate]);
}

void DecayFinder::queue_fits(const Search& search, const Combination& of) {
  for (const DaughterSet& meeting : std::span(meetings_).first(meeting_count_)) {
    events_.push_back(of.event);
    signs_.push_back(of.sign);
    start_z_.push_back(volume_.detector.target.z + meeting.approach.s);
    for (std::size_t d = 0; d < search.slots.size(); ++d) {
      const Member& member = members_.emplace_back(pools_[d].members[meeting.members[d]]);
      daughters_.push_back(member.track != kNone ? search.slots[d].hypothesis.applied_to(batch_.flights[member.track])
                                                 : launched_flights_[member.launched]);
    }
  }
}

void DecayFinder::fit_queue(int channel, std::span<std::uint64_t> flow) {
  const Search& search = searches_[channel];
  const std::size_t fits = events_.size();
  if (fits == 0) return;
  mothers_.resize(fits);
  produced_.resize(fits);
  run_(FitMothers{volume_, daughters_.data(), static_cast<int>(search.slots.size()), search.collinear, start_z_.data(),
                  mothers_.data()},
       fits);
  run_(ConstrainProductions{volume_, &mothers_.front().body, sizeof(Mother<float>), primaries_.data(), events_.data(),
                            produced_.data()},
       fits);
  for (std::size_t fit = 0; fit < fits; ++fit) {
    if (produced_[fit].body.status == kFitted) judge(channel, fit, flow);
  }
  events_.clear();
  signs_.clear();
  start_z_.clear();
  members_.clear();
  daughters_.clear();
}

void DecayFinder::judge(int channel, std::size_t fit, std::span<std::uint64_t> flow) {
  const Search& search = searches_[channel];
  const std::size_t count = search.slots.size();
  const auto members = std::span(members_).subspan(fit * count, count);
  std::array<DaughterView, kMaxDaughters> daughters{};
  for (std::size_t d = 0; d < count; ++d) {
    const Member& member = members[d];
    const bool is_track = member.track != kNone;
    daughters[d] = {&daughters_[fit * count + d], is_track ? &batch_.paths[member.track] : nullptr,
                    is_track ? 0 : candidates_[member.candidate].body.estimate.covariance(2, 2), member.chi2_primary,
                    is_track};
  }
  const ParticleState<float>& body = mothers_[fit].body;
  const Values values =
      measure_candidate(volume_, mothers_[fit], produced_[fit], search.mass, std::span(daughters).first(count));
  ++flow[Search::kFits];
  if (!flows_through(search.cuts, values, flow.subspan(Search::kFirstCut))) return;

  DecayCandidate candidate{decay_of(body, produced_[fit]), events_[fit], signs_[fit], false, values, body};
  Decay& decay = candidate.decay;
  decay.window = batch_.events[candidate.event].window;
  decay.event = batch_.events[candidate.event].index;
  decay.channel = static_cast<std::uint16_t>(channel);
  decay.pdg = candidate.sign * search.pdg;
  decay.first_track = candidate_tracks_.size();
  for (const Member& member : members) {
    // By index, as a mother's tracks lie in the vector that grows.
    for (std::size_t i = 0; i < tracks_of(member).size(); ++i) candidate_tracks_.push_back(tracks_of(member)[i]);
  }
  decay.track_count = static_cast<std::uint16_t>(candidate_tracks_.size() - decay.first_track);

  candidate.stored = flows_through(search.final_cuts, values, flow.subspan(search.first_final_step()));
  for (std::size_t v = 0; v < search.vetoes.size() && candidate.stored; ++v) {
    candidate.stored = !is_vetoed(candidate, search.vetoes[v], search.veto_sigmas);
    flow[search.first_veto_step() + v] += candidate.stored ? 1 : 0;
  }
  candidates_.push_back(candidate);
}

bool DecayFinder::is_vetoed(const DecayCandidate& candidate, int by_channel, float sigmas) const {
  const std::span<const DecayCandidate> rivals = candidates_of(by_channel);
  auto rival = std::ranges::lower_bound(rivals, candidate.event, {}, &DecayCandidate::event);
  for (; rival != rivals.end() && rival->event == candidate.event; ++rival) {
    const bool in_peak = searches_[by_channel].collinear || abs(rival->values[kMassPull]) < sigmas;
    if (in_peak && std::ranges::is_permutation(tracks_of(*rival), tracks_of(candidate))) return true;
  }
  return false;
}

std::span<const DecayCandidate> DecayFinder::candidates_of(int channel) const {
  const auto channel_of = [](const DecayCandidate& candidate) { return int{candidate.decay.channel}; };
  return {std::ranges::lower_bound(candidates_, channel, {}, channel_of),
          std::ranges::upper_bound(candidates_, channel, {}, channel_of)};
}

}  // namespace fles
