#include "scheduler/slicer.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace fles::scheduler {

Slicer::Slicer(const Plan& plan, const std::vector<Stretch>& settled)
    : grid_(plan.grid),
      halo_ns_(plan.halo_ns()),
      near_windows_((plan.digi_halo_ns + grid_.length_ns - 1) / grid_.length_ns),
      sources_(plan.sources),
      settled_(settled.begin(), settled.end()) {
  if (sources_.empty()) throw std::invalid_argument("a run needs a source");
  if (plan.slice_ns) windows_per_slice_ = grid_.round_up(std::min(*plan.slice_ns, kMaxTimeNs)) / grid_.length_ns;
  skip_settled();
  for (Source& source : sources_)
    source.until_ns = std::clamp(cut_until_ns_ - plan.margin_ns(), -kMaxTimeNs, kMaxTimeNs);
}

bool Slicer::announce(std::size_t source, const Announcement& announcement) {
  Source& from = sources_.at(source);
  if (announcement.complete_until_ns <= announcement.since_ns) {
    throw std::invalid_argument("an announcement goes back in time");
  }
  if (announcement.since_ns != from.until_ns) return false;
  std::int64_t earliest = grid_.window_at(from.until_ns);
  const std::int64_t latest = grid_.window_at(std::min(announcement.complete_until_ns, kMaxTimeNs));
  for (const WindowCount& count : announcement.counts) {
    if (count.window < earliest || count.window > latest || count.hits == 0) {
      throw std::invalid_argument("an announced window is empty or out of order");
    }
    earliest = count.window;
  }
  const TimeRange announced{announcement.since_ns, std::min(announcement.complete_until_ns, kMaxTimeNs + 1)};
  if (!std::ranges::all_of(announcement.marks, [&](std::int64_t ns) { return announced.contains(ns); }) ||
      !std::ranges::all_of(announcement.losses, &Loss::is_valid)) {
    throw std::invalid_argument("an announced loss makes no sense");
  }

  for (const Loss& loss : announcement.losses) add_loss(loss);
  for (const std::int64_t ns : announcement.marks) marked_windows_.insert(grid_.window_at(ns));
  has_marks_ |= !announcement.marks.empty();
  for (const WindowCount& count : announcement.counts) {
    from.counts.push_back(count);
    from.backlog += count.hits;
  }
  for (const TimeRange gap : announcement.gaps) gaps_.insert(gap);
  from.until_ns = announcement.complete_until_ns;
  // What is settled, or was cut without this source, is passed at once.
  pass_until(first_uncut_);
  return true;
}

/// A window belongs to the timeslice in which it begins. So consumers that each get some of the timeslices count every
/// collision and every nanosecond once between them.
void Slicer::add_loss(Loss loss) {
  if (loss.effect == Loss::Effect::kMissing) {
    loss.time = {grid_.start_from(loss.time.begin_ns), grid_.start_from(loss.time.end_ns)};
    if (loss.time.begin_ns == loss.time.end_ns) return;
  }
  losses_.emplace(loss.time.begin_ns, std::move(loss));
}

void Slicer::end(bool with_backlog) {
  end_at(with_backlog ? std::max(first_uncut_, first_incomplete_window()) : first_uncut_);
}

void Slicer::end_at(std::int64_t window) {
  if (!settled_.empty()) window = std::max(window, grid_.window_at(settled_.back().span.end_ns));
  end_ = std::min(end_, window);
}

void Slicer::close_early() {
  if (is_growing() && settled_.empty() && !windows_per_slice_) limit_ = std::min(limit_, first_uncut_);
}

std::optional<Slice> Slicer::cut(std::uint64_t target_hits) {
  // In a hole, each slice leaves a window for each of those after it, and the last one takes the rest.
  const std::uint64_t left = settled_.empty() ? 0 : settled_.front().first - growing_.number;
  const std::int64_t bound =
      left == 0 ? end_ : grid_.window_at(settled_.front().span.begin_ns) + 1 - static_cast<std::int64_t>(left);
  const std::int64_t first_incomplete = first_incomplete_window();
  for (auto window = next_window(); window && *window < std::min({first_incomplete, limit_, bound});
       window = next_window()) {
    grow_by(*window);
    if (left == 1) continue;
    if (windows_per_slice_) {
      const WindowGrid slices{.length_ns = *windows_per_slice_, .halo_ns = 0};
      limit_ = slices.core(slices.window_at(*window)).end_ns;
    } else if (growing_.hits >= target_hits) {
      limit_ = *window + 1;
    }
    if (growing_.losses.size() >= kMostLosses) limit_ = *window + 1;
  }
  if (first_incomplete < std::min(limit_, bound)) return std::nullopt;
  if (left == 1 || (left > 1 && !is_growing())) grow_by(bound - 1);
  if (!is_growing()) return std::nullopt;

  limit_ = kEndOfTime;
  Slice slice = std::exchange(growing_, {.number = growing_.number + 1, .since_ns = growing_.core.end_ns});
  slice.torn = gaps_.overlaps({slice.since_ns - halo_ns_, slice.core.end_ns + halo_ns_});
  gaps_.erase_until(slice.core.end_ns - halo_ns_);
  settle_losses(slice);
  skip_settled();
  return slice;
}

void Slicer::settle_losses(Slice& slice) {
  for (const Loss& loss : std::exchange(slice.losses, {})) {
    if (std::optional<Loss> own = loss.within(slice.span())) slice.losses.push_back(std::move(*own));
    if (std::optional<Loss> rest = loss.within({slice.core.end_ns, kEndOfTime}))
      losses_.emplace(slice.core.end_ns, std::move(*rest));
  }
  coalesce(slice.losses);
}

bool Slicer::exhausted() const {
  if (is_growing() || !settled_.empty()) return false;
  return first_uncut_ >= end_ || (first_incomplete_window() >= end_ && next_window().value_or(kEndOfTime) >= end_);
}

std::int64_t Slicer::complete_until_ns() const {
  std::int64_t earliest = kEndOfTime;
  for (std::size_t source = 0; source < sources_.size(); ++source) {
    if ((excused_ & bit_of(source)) == 0) earliest = std::min(earliest, sources_[source].until_ns);
  }
  return earliest;
}

std::uint64_t Slicer::backlog_hits() const { return std::ranges::max_element(sources_, {}, &Source::backlog)->backlog; }

std::int64_t Slicer::first_incomplete_window() const {
  const std::int64_t complete = complete_until_ns();
  if (complete == kEndOfTime) return kEndOfTime;
  return std::max(first_uncut_, grid_.window_at(complete - grid_.halo_ns) - near_windows_);
}

std::optional<std::int64_t> Slicer::next_window() const {
  if (first_uncut_ < owed_until_) return first_uncut_;
  std::optional<std::int64_t> earliest;
  for (const Source& source : sources_) {
    if (!source.counts.empty()) earliest = std::min(earliest.value_or(kEndOfTime), source.counts.front().window);
  }
  if (earliest) *earliest -= near_windows_;
  if (!marked_windows_.empty()) earliest = std::min(earliest.value_or(kEndOfTime), *marked_windows_.begin());
  return earliest ? std::optional(std::max(*earliest, first_uncut_)) : std::nullopt;
}

void Slicer::grow_by(std::int64_t window) {
  if (!is_growing()) growing_.core = grid_.core(window);
  growing_.core.end_ns = grid_.core(window).end_ns;
  const std::uint64_t hits = pass_until(window + 1);
  growing_.hits += hits;
  judge_silence(window, hits);
  while (!losses_.empty() && losses_.begin()->first < growing_.core.end_ns)
    growing_.losses.push_back(std::move(losses_.extract(losses_.begin()).mapped()));
  cut_until_ns_ = growing_.core.end_ns;
  for (std::size_t source = 0; source < sources_.size(); ++source) {
    if (sources_[source].until_ns < cut_until_ns_ + halo_ns_) growing_.missing |= bit_of(source);
  }
}

void Slicer::judge_silence(std::int64_t window, std::uint64_t hits) {
  // No pause between spills is as long.
  constexpr std::int64_t kLongestSilenceNs = std::int64_t{600} * 1'000'000'000;
  // Fewer hits than make a track, so far ahead of or behind all others, have a wrong time.
  constexpr std::uint64_t kMostStrayHits = 3;
  constexpr std::int64_t kStrayDistanceNs = 1'000'000;
  // The silence lies between the windows that are near to the digis on its two sides.
  const TimeRange silence{cut_until_ns_, grid_.core(window).begin_ns};
  if (silence.begin_ns != kStartOfTime && silence.begin_ns + kStrayDistanceNs < silence.end_ns) {
    std::uint64_t hits_ahead = hits;
    for (const Source& source : sources_) hits_ahead += source.backlog;
    const bool leads_to_stray = complete_until_ns() == kEndOfTime && hits_ahead <= kMostStrayHits;
    const bool follows_stray = hits_so_far_ && *hits_so_far_ <= kMostStrayHits;
    if (silence.begin_ns + kLongestSilenceNs < silence.end_ns || (!has_marks_ && (leads_to_stray || follows_stray)))
      growing_.losses.push_back({silence, Loss::Effect::kNotOffered, kNoInput});
  }
  if (hits_so_far_) *hits_so_far_ += hits;
}

std::uint64_t Slicer::pass_until(std::int64_t window) {
  first_uncut_ = window;
  marked_windows_.erase(marked_windows_.begin(), marked_windows_.lower_bound(window));
  std::uint64_t hits = 0;
  for (Source& source : sources_) {
    for (; !source.counts.empty() && source.counts.front().window < window; source.counts.pop_front()) {
      source.backlog -= source.counts.front().hits;
      hits += source.counts.front().hits;
      owed_until_ = std::max(owed_until_, source.counts.front().window + 1 + near_windows_);
    }
  }
  return hits;
}

void Slicer::skip_settled() {
  if (settled_.empty() || settled_.front().first != growing_.number) return;
  growing_ = {.number = settled_.front().end, .since_ns = settled_.front().span.end_ns};
  settled_.pop_front();
  hits_so_far_.reset();
  cut_until_ns_ = growing_.since_ns;
  pass_until(grid_.window_at(cut_until_ns_));
}

}  // namespace fles::scheduler
