#include "reco/pid/rich/search.hpp"

#include <algorithm>
#include <numeric>

#include "reco/data/time_after.hpp"

namespace fles::rich {
namespace {

/// The share of a full vote that each hit of the smallest ring must give.
constexpr float kLeastVote = 0.85F;
/// A tile that has not voted yet waits as if each of its hits gave this share. So most tiles beside a lone ring only
/// get their turn when its hits are gone.
constexpr float kGuessedVote = 0.5F;

std::span<const CameraHit> within(std::span<const CameraHit> hits, std::int64_t ns, std::int64_t reach) {
  const auto time = [](const CameraHit& hit) { return hit.time.ns; };
  return {std::ranges::lower_bound(hits, ns - reach, {}, time), std::ranges::upper_bound(hits, ns + reach, {}, time)};
}

}  // namespace

RingSearch::RingSearch(const DownstreamLayer& layer, const RingSettings& settings, const CpuCode& code)
    : scale_(electron_radius(layer.optics), settings),
      settings_(settings),
      code_(code),
      half_ring_ns_(
          static_cast<std::int64_t>(std::ceil(2 * larger<double>(layer.largest_dt(), settings.time_spread_ns)))),
      stamps_(make_stamps(scale_)),
      shapes_(layer, settings, code),
      frame_(scale_),
      selection_(scale_, settings, code),
      assignment_(scale_, settings, code) {}

bool RingSearch::run(std::span<const CameraHit> hits) {
  rings_.clear();
  hit_ids_.clear();
  states_.assign(hits.size(), HitState::kNew);
  list_moments(hits);
  const auto states_of = [&](std::span<const CameraHit> part) {
    return std::span(states_).subspan(part.data() - hits.data(), part.size());
  };
  bool complete = true;
  for (const Moment& moment : moments_) {
    if (states_[moment.hit] != HitState::kNew) continue;
    const std::int64_t ns = hits[moment.hit].time.ns;
    const std::span<const CameraHit> frame = within(hits, ns, pause_ns());
    const std::span<HitState> core = states_of(within(frame, ns, half_ring_ns_));
    if (2 * std::ranges::count(core, HitState::kNew) < settings_.min_hits) continue;
    complete &= search_frame(frame, frame.data() - hits.data(), ns);
    std::ranges::replace(core, HitState::kNew, HitState::kSearched);
  }
  return complete;
}

void RingSearch::list_moments(std::span<const CameraHit> hits) {
  const std::int64_t reach = (half_ring_ns_ + 1) / 2;
  moments_.clear();
  std::size_t begin = 0;
  std::size_t end = 0;
  for (std::size_t hit = 0; hit < hits.size(); ++hit) {
    const std::int64_t ns = hits[hit].time.ns;
    if (hit > 0 && hits[hit - 1].time.ns == ns) continue;
    while (hits[begin].time.ns < ns - reach) ++begin;
    while (end < hits.size() && hits[end].time.ns <= ns + reach) ++end;
    if (2 * (end - begin) >= static_cast<std::size_t>(settings_.min_hits)) moments_.push_back({end - begin, hit});
  }
  std::ranges::sort(moments_, [](const Moment& a, const Moment& b) {
    return a.neighbours != b.neighbours ? a.neighbours > b.neighbours : a.hit < b.hit;
  });
}

bool RingSearch::search_frame(std::span<const CameraHit> hits, std::size_t first, std::int64_t ns) {
  if (std::ssize(hits) < settings_.min_hits) return true;
  const float blur2 = square(settings_.blur * scale_.electron_radius);
  frame_hits_.resize(hits.size());
  for (std::size_t i = 0; i < hits.size(); ++i) {
    const CameraHit& hit = hits[i];
    frame_hits_[i] = {{hit.x, hit.y, static_cast<float>(hit.time.ns - ns) + hit.time.fraction,
                       1 / (hit.variance + blur2), 1 / (hit.time_variance + square(settings_.time_spread_ns))},
                      states_[first + i]};
  }
  if (!frame_.load(frame_hits_)) return false;
  const bool complete = take_peaks();
  assignment_.deal(frame_, candidates_);

  const RingFit fit(scale_, code_);
  for (std::size_t number = 0; number < candidates_.size(); ++number) {
    const std::span<const int> rows = assignment_.rows_of(number);
    if (rows.empty()) continue;
    // The result must not lean on the optics' prediction, as electrons are told by comparing the two.
    candidates_[number].prior = shapes_.vague();
    const std::optional<FittedRing> ring = fit.finish(frame_.photons(rows, memory_), candidates_[number]);
    // A ring at the frame's edge may lack hits. It is left to a frame of its own.
    if (!ring || !(abs(ring->time - 0.5F) <= 1.5F * static_cast<float>(half_ring_ns_))) continue;
    rings_.push_back({*ring, time_after(ns, ring->time), hit_ids_.size(), static_cast<std::uint32_t>(rows.size())});
    for (const int row : rows) {
      hit_ids_.push_back(hits[frame_.number_at(row)].id);
      states_[first + frame_.number_at(row)] = HitState::kTaken;
    }
  }
  return complete;
}

bool RingSearch::take_peaks() {
  candidates_.clear();
  frame_.list_tiles(settings_.min_hits, tiles_);
  contests_.clear();
  for (const Tile tile : tiles_) {
    const int count = frame_.runs_of(tile).size();
    if (count > settings_.max_tile_hits) continue;
    enqueue(contests_.size(), kGuessedVote * kFullVote * static_cast<float>(count));
    contests_.push_back({tile});
  }

  for (int pass = 1; !queue_.empty(); ++pass) {
    rejected_.clear();
    while (const auto number = next_peak()) {
      Candidate ring = candidate_of(contests_[*number]);
      if (!selection_.accepts(frame_, ring)) {
        rejected_.push_back(*number);
        continue;
      }
      candidates_.push_back(ring);
      for (const int row : selection_.rows()) frame_.take(row);
      enqueue(*number, contests_[*number].peak.votes);
    }
    if (pass == settings_.passes) break;
    for (const std::uint32_t number : rejected_) {
      const auto& [tile, peak, taken] = contests_[number];
      if (taken != frame_.taken_from(tile)) enqueue(number, peak.votes);
    }
  }
  return contests_.size() == tiles_.size();
}

void RingSearch::enqueue(std::uint32_t contest, float votes) {
  queue_.push_back(static_cast<std::uint64_t>(votes) << 32U | contest);
  std::ranges::push_heap(queue_);
}

std::optional<std::uint32_t> RingSearch::next_peak() {
  while (!queue_.empty()) {
    std::ranges::pop_heap(queue_);
    const auto number = static_cast<std::uint32_t>(queue_.back());
    queue_.pop_back();
    auto& [tile, peak, taken] = contests_[number];
    if (taken == frame_.taken_from(tile)) return number;
    taken = frame_.taken_from(tile);
    peak = code_.call(frame_.ballot(tile, stamps_.data(), settings_.min_hits));
    const auto votes = static_cast<float>(peak.votes);
    if (votes >= kLeastVote * kFullVote * static_cast<float>(settings_.min_hits)) enqueue(number, votes);
  }
  return std::nullopt;
}

Candidate RingSearch::candidate_of(const Contest& contest) const {
  const auto& [tile, peak, taken] = contest;
  const Vec2<float> centre =
      frame_.place_on(tile, static_cast<float>(peak.x) + 0.5F, static_cast<float>(peak.y) + 0.5F);
  const Prior prior = shapes_.at(centre.x, centre.y);
  return {tile, prior, {centre.x, centre.y, scale_.radius(peak.radius), prior.plus, prior.cross}};
}

}  // namespace fles::rich
