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
      division_(plan.division),
      skipped_(plan),
      settled_(settled.begin(), settled.end()) {
  if (sources_.empty()) throw std::invalid_argument("a run needs a source");
  if (plan.slice_ns) windows_per_slice_ = grid_.round_up(std::min(*plan.slice_ns, kMaxTimeNs)) / grid_.length_ns;
  for (const std::int64_t ns : plan.borders_ns) add_border(ns);
  skip_settled();
  until_ns_.assign(plan.sources, std::clamp(cut_until_ns_ - plan.margin_ns(), -kMaxTimeNs, kMaxTimeNs));
  find_complete_time();
}

void Slicer::check(const Announcement& announcement) const {
  std::int64_t earliest = grid_.window_at(announcement.since_ns);
  const std::int64_t latest = grid_.window_at(std::min(announcement.complete_until_ns, kMaxTimeNs));
  for (const auto [window, hits, windows] : announcement.counts) {
    if (window < earliest || window > latest || windows < 1 || windows - 1 > latest - window || hits == 0) {
      throw std::invalid_argument("an announced window is empty or out of order");
    }
    earliest = window + windows - 1;
  }
  const TimeRange announced{announcement.since_ns, std::min(announcement.complete_until_ns, kMaxTimeNs + 1)};
  const auto is_announced = [&](std::int64_t ns) { return announced.contains(ns); };
  if (!std::ranges::all_of(announcement.marks, is_announced) ||
      !std::ranges::all_of(announcement.losses, &Loss::is_valid)) {
    throw std::invalid_argument("an announced loss makes no sense");
  }
  if (!std::ranges::all_of(announcement.starts, is_announced))
    throw std::invalid_argument("an announced timeslice is of another time");
}

bool Slicer::announce(std::size_t source, const Announcement& announcement) {
  Source& from = sources_.at(source);
  if (announcement.complete_until_ns <= announcement.since_ns) {
    throw std::invalid_argument("an announcement goes back in time");
  }
  if (announcement.since_ns != until_ns_[source]) return false;
  check(announcement);

  for (const Loss& loss : announcement.losses) {
    if (division_ != Division::kOneInput && loss.is_skipped()) {
      skipped_.add(static_cast<Id>(source), loss);
    } else {
      add_loss(loss);
    }
  }
  for (const std::int64_t ns : announcement.marks) {
    if (grid_.window_at(ns) >= first_uncut_) marked_windows_.insert(grid_.window_at(ns));
  }
  has_marks_ |= !announcement.marks.empty();
  for (const std::int64_t ns : announcement.starts) timeslice_starts_.insert(grid_.window_at(grid_.start_from(ns)));
  for (const WindowCount& count : announcement.counts) {
    from.counts.push_back(count);
    from.backlog += count.hits;
  }
  for (const TimeRange gap : announcement.gaps) gaps_.insert(gap);
  if (std::exchange(until_ns_[source], announcement.complete_until_ns) == complete_until_ns_) find_complete_time();
  // What is settled, or was cut without this source, is passed at once.
  pass_counts(from);
  return true;
}

void Slicer::excuse(Sources sources) {
  excused_ = std::move(sources);
  find_complete_time();
}

std::int64_t Slicer::first_free_ns() const {
  return std::max(cut_until_ns_, settled_.empty() ? kStartOfTime : settled_.back().span.end_ns);
}

/// A window belongs to the timeslice in which it begins. So consumers that each get some of the timeslices count every
/// collision and every nanosecond once between them.
void Slicer::add_loss(Loss loss) {
  if (loss.effect == Loss::Effect::kMissing) {
    loss.time = {grid_.start_from(loss.time.begin_ns), grid_.start_from(loss.time.end_ns)};
    // A loss may come in pieces, of which the first has the amount but need not hold the start of a window.
    if (carried_.first == loss.time.begin_ns) loss.amount += std::exchange(carried_.second, 0);
    if (loss.time.begin_ns == loss.time.end_ns) {
      if (loss.amount > 0) carried_ = {loss.time.begin_ns, loss.amount};
      return;
    }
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
  if (is_growing() && settled_.empty()) limit_ = std::min(limit_, first_uncut_);
}

std::optional<Slice> Slicer::cut(std::uint64_t target_hits) {
  // In a hole, each slice leaves a window for each of those after it, and the last one takes the rest.
  const std::uint64_t left = settled_.empty() ? 0 : settled_.front().first - growing_.number;
  const std::int64_t hole_end = left == 0 ? end_ : grid_.window_at(settled_.front().span.begin_ns);
  const std::int64_t bound = left == 0 ? end_ : hole_end + 1 - static_cast<std::int64_t>(left);
  const std::int64_t first_incomplete = first_incomplete_window();
  if (first_incomplete <= first_uncut_ && first_incomplete < std::min(limit_, bound)) return std::nullopt;
  for (auto window = next_window(); window; window = next_window()) {
    const std::int64_t first = is_growing() ? grid_.window_at(growing_.core.begin_ns) : *window;
    // Timeslices may start where no source has been yet.
    if (is_growing() || *window < first_incomplete) limit_ = std::min(limit_, limit_after(first, left, hole_end));
    const std::int64_t stop = std::min({first_incomplete, limit_, bound});
    if (*window >= stop) break;
    // Windows that are owed to a count are taken at once, up to the next count.
    const std::int64_t owed_end = std::min({counted_until_ + near_windows_, next_counted_window(), stop});
    grow_by(*window, std::max(*window + 1, owed_end));
    if (!may_cut_freely(first, left, hole_end)) continue;
    if (!windows_per_slice_ && growing_.hits >= target_hits)
      limit_ = std::min(limit_, std::max(first_uncut_, counted_until_));
    if (growing_.losses.size() >= kMostLosses) limit_ = first_uncut_;
  }
  if (first_incomplete < std::min(limit_, bound)) return std::nullopt;
  if (left == 1 || (left > 1 && !is_growing())) grow_by(bound - 1, bound);
  if (!is_growing()) return std::nullopt;
  return finish_slice();
}

/// The last slices of a hole are kept for the borders in it.
bool Slicer::may_cut_freely(std::int64_t window, std::uint64_t left, std::int64_t hole_end) const {
  if (left == 0) return true;
  const auto is_ahead = [&](std::int64_t border) { return border > window && border < hole_end; };
  return std::cmp_greater(left - 1, std::ranges::count_if(borders_, is_ahead));
}

std::int64_t Slicer::limit_after(std::int64_t window, std::uint64_t left, std::int64_t hole_end) const {
  const auto next_in = [window](const std::set<std::int64_t>& windows) {
    const auto next = windows.upper_bound(window);
    return next == windows.end() ? kEndOfTime : *next;
  };
  if (left == 1) return kEndOfTime;
  if (!may_cut_freely(window, left, hole_end)) return next_in(borders_);
  if (!windows_per_slice_) return std::min(next_in(borders_), next_in(timeslice_starts_));
  const WindowGrid slices{.length_ns = *windows_per_slice_, .halo_ns = 0};
  return std::min(next_in(borders_), slices.core(slices.window_at(window)).end_ns);
}

Slice Slicer::finish_slice() {
  limit_ = kEndOfTime;
  Slice slice = std::exchange(growing_, {.number = growing_.number + 1, .since_ns = growing_.core.end_ns});
  slice.estimated |= counted_until_ > first_uncut_;
  if (division_ == Division::kTimeslices) slice.only = sources_with_hits(slice.core);
  slice.torn = gaps_.overlaps({slice.since_ns - halo_ns_, slice.core.end_ns + halo_ns_});
  gaps_.erase_until(slice.core.end_ns - halo_ns_);
  settle_losses(slice);
  skip_settled();
  timeslice_starts_.erase(timeslice_starts_.begin(), timeslice_starts_.upper_bound(first_uncut_));
  return slice;
}

Sources Slicer::sources_with_hits(TimeRange core) const {
  Sources sources;
  for (Id id = 0; id < sources_.size(); ++id) {
    const Source& source = sources_[id];
    if (source.passed_until > grid_.window_at(core.begin_ns - halo_ns_) ||
        (!source.counts.empty() && source.counts.front().window <= grid_.window_at(core.end_ns + halo_ns_ - 1)))
      sources.insert(id);
  }
  return sources;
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

void Slicer::find_complete_time() {
  complete_until_ns_ = kEndOfTime;
  for (Id source = 0; source < sources_.size(); ++source) {
    if (until_ns_[source] < complete_until_ns_ && !excused_.contains(source)) complete_until_ns_ = until_ns_[source];
  }
}

std::uint64_t Slicer::backlog_hits() const { return std::ranges::max_element(sources_, {}, &Source::backlog)->backlog; }

std::int64_t Slicer::first_incomplete_window() const {
  const std::int64_t complete = complete_until_ns();
  if (complete == kEndOfTime) return kEndOfTime;
  return std::max(first_uncut_, grid_.window_at(complete - grid_.halo_ns) - near_windows_);
}

std::int64_t Slicer::next_counted_window() const {
  std::int64_t earliest = kEndOfTime;
  for (const Source& source : sources_) {
    if (!source.counts.empty()) earliest = std::min(earliest, source.counts.front().window);
  }
  return earliest;
}

std::optional<std::int64_t> Slicer::next_window() const {
  if (counted_until_ != kStartOfTime && first_uncut_ < counted_until_ + near_windows_) return first_uncut_;
  std::int64_t earliest = next_counted_window();
  if (earliest != kEndOfTime) earliest -= near_windows_;
  if (!marked_windows_.empty()) earliest = std::min(earliest, *marked_windows_.begin());
  return earliest == kEndOfTime ? std::nullopt : std::optional(std::max(earliest, first_uncut_));
}

void Slicer::grow_by(std::int64_t window, std::int64_t end) {
  if (!is_growing()) {
    growing_.core = grid_.core(window);
    growing_.estimated = counted_until_ > window;
  }
  growing_.core.end_ns = grid_.core(end - 1).end_ns;
  const std::uint64_t hits = pass_until(end);
  growing_.hits += hits;
  judge_silence(window, hits);
  cut_until_ns_ = growing_.core.end_ns;
  if (division_ != Division::kOneInput) {
    for (Loss& loss : skipped_.judge_until(cut_until_ns_ + halo_ns_, until_ns_)) add_loss(std::move(loss));
  }
  while (!losses_.empty() && losses_.begin()->first < growing_.core.end_ns)
    growing_.losses.push_back(std::move(losses_.extract(losses_.begin()).mapped()));
  // Those of one link come anew with every step.
  if (division_ != Division::kOneInput && growing_.losses.size() >= kMostLosses) coalesce(growing_.losses);
  for (const Id source : excused_) {
    if (until_ns_[source] < cut_until_ns_ + halo_ns_) growing_.missing.insert(source);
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
  for (Source& source : sources_) hits += pass_counts(source);
  return hits;
}

std::uint64_t Slicer::pass_counts(Source& source) {
  const std::uint64_t backlog = source.backlog;
  for (; !source.counts.empty() && source.counts.front().window < first_uncut_; source.counts.pop_front()) {
    const WindowCount& count = source.counts.front();
    source.backlog -= count.hits;
    source.passed_until = count.window + count.windows;
    counted_until_ = std::max(counted_until_, source.passed_until);
  }
  return backlog - source.backlog;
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
