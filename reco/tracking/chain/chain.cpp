#include "reco/tracking/chain/chain.hpp"

#include <algorithm>

namespace fles {
namespace {

/// For rows that have been checked. There are none if `end` is before `begin`.
std::uint64_t masked_among(const Plan& plan, const Hits& hits, std::size_t begin, std::size_t end) {
  const DetectorView detector = plan.model.view();
  if (!detector.has_masks()) return 0;
  std::uint64_t masked = 0;
  for (std::size_t row = begin; row < end; ++row) {
    masked += detector.is_masked(hits.station[row], hits.x[row], hits.y[row]) ? 1 : 0;
  }
  return masked;
}

}  // namespace

void count_cores(const Plan& plan, const Hits& ordered, const SliceRows& slice, Tracks& result) {
  // A slice may give all its hits to its neighbours.
  const WindowRows none{0, {}, slice.core_end, slice.core_end, slice.core_end, slice.core_end};
  const WindowRows& first = slice.windows.empty() ? none : slice.windows.front();
  const WindowRows& last = slice.windows.empty() ? none : slice.windows.back();
  check_hits(plan.setup, ordered, slice.core_begin, first.begin);
  check_hits(plan.setup, ordered, last.end, slice.core_end);

  const auto masked = [&](std::size_t begin, std::size_t end) { return masked_among(plan, ordered, begin, end); };
  result.hits_masked += masked(slice.core_begin, first.own_begin) + masked(last.own_end, slice.core_end);
  result.hits_masked -= masked(first.own_begin, slice.core_begin) + masked(slice.core_end, last.own_end);
  result.hits = slice.core_end - slice.core_begin;
  result.windows = slice.occupied_cores;
}

ResidentDetector::ResidentDetector(Executor& executor, const DetectorModel& model)
    : stations_(executor), field_(executor), masks_(executor), view_(model.view()) {
  view_.stations = stations_.upload(model.stations);
  view_.field = field_.upload(model.field);
  view_.masks = masks_.upload(model.masks);
}

Chain::Chain(const Plan& plan, std::unique_ptr<Executor> executor)
    : plan_(plan),
      executor_(std::move(executor)),
      detector_(*executor_, plan.model),
      loader_(*executor_, plan),
      arena_(*executor_),
      counts_(*executor_),
      window_flags_(*executor_),
      tracks_(*executor_),
      hit_ids_(*executor_),
      seeds_(*executor_) {}

void Chain::run(const ChainInput& input, std::span<const WindowRows> windows, Tracks& out) {
  reconstruct(input, windows, out);
  out.hits += windows.back().own_end - windows.front().own_begin;
}

// NOLINTNEXTLINE(misc-no-recursion): each call halves the batch.
void Chain::reconstruct(const ChainInput& input, std::span<const WindowRows> windows, Tracks& out) {
  const Hits& ordered = input.hits;
  const auto is_too_large = [&](const WindowRows& rows) {
    return rows.size() > static_cast<std::size_t>(plan_.settings.budget.hits);
  };
  if (std::ranges::none_of(windows, is_too_large)) {
    const LoadedBatch loaded = loader_.load(input, windows);
    int passes = input.seeds != nullptr ? 1 : static_cast<int>(plan_.settings.passes.size());
    Counts counts = attempt(loaded, input.seeds, passes);
    if (counts.faulty != 0) check_hits(plan_.setup, ordered, windows.front().begin, windows.back().end);
    const bool over_budget = counts.stop != 0;
    // A window that is over budget on its own keeps the tracks of the passes before that.
    while (counts.stop != 0 && windows.size() == 1) {
      passes = std::min(passes - 1, counts.passes_done);
      counts = attempt(loaded, input.seeds, passes);
    }
    if (counts.stop == 0) return collect(counts, windows, input.seeds != nullptr, over_budget, out);
  } else if (windows.size() == 1) {
    check_hits(plan_.setup, ordered, windows.front().begin, windows.back().end);
    out.hits_masked += masked_among(plan_, ordered, windows[0].own_begin, windows[0].own_end);
    return out.flagged.push_back({windows[0].window});
  }
  reconstruct(input, windows.first(windows.size() / 2), out);
  reconstruct(input, windows.subspan(windows.size() / 2), out);
}

Counts Chain::attempt(const LoadedBatch& loaded, const OwnSeeds* seeds, int passes) {
  // A track that has won its hits uses up at least four of at most 2 * hits clusters, so all passes together fit.
  Room room{.ckf = 0, .tracks = loaded.hit_count / 2, .hit_ids = 3 * loaded.hit_count};
  if (seeds == nullptr && plan_.settings.method == Finder::kCa) return attempt_once(loaded, seeds, passes, room);

  // A batch gets no more room than one window may, so what fits in a batch would fit alone.
  const int most = std::max(plan_.settings.budget.combinations / CkfSweep::kLinksPerRoom, 1);
  ckf_room_ =
      std::max(ckf_room_, static_cast<int>(plan_.settings.ckf.first_room * static_cast<float>(loaded.hit_count)));
  for (;; ckf_room_ = 2 * room.ckf) {
    room.ckf = std::clamp(ckf_room_, 1, most);
    if (seeds != nullptr && !seeds->options.resolve_ambiguities) {
      room.tracks = room.ckf;
      room.hit_ids = room.ckf * kSlotsPerStation * detector_.view().station_count;
    }
    const Counts counts = attempt_once(loaded, seeds, passes, room);
    if (room.ckf == most || !counts.ckf.need_more_than(room.ckf)) return counts;
  }
}

Counts Chain::attempt_once(const LoadedBatch& loaded, const OwnSeeds* seeds, int passes, const Room& room) {
  *counts_.reserve_host(1) = Batch::initial_counts(plan_, loaded);
  std::fill_n(window_flags_.reserve_host(loaded.window_count), loaded.window_count, 0);
  Batch batch(*executor_, arena_, plan_, detector_.view(), loaded, room,
              {counts_.upload(1), window_flags_.upload(loaded.window_count), tracks_.reserve_device(room.tracks),
               hit_ids_.reserve_device(room.hit_ids), seeds == nullptr ? nullptr : seeds_.reserve_device(room.tracks)});
  batch.sort_hits();
  if (seeds == nullptr) {
    for (int pass = 0; pass < passes; ++pass) batch.find_tracks(plan_.settings.passes[pass]);
    batch.merge_clones();
  } else if (passes > 0) {
    batch.follow_own_seeds(seeds->options);
  }
  batch.fit_tracks();
  const Counts& counts = counts_.download(1).front();
  executor_->wait();
  return counts;
}

void Chain::collect(const Counts& counts, std::span<const WindowRows> windows, bool has_seeds, bool cut_short,
                    Tracks& out) {
  const std::span<const int> flags = window_flags_.download(windows.size());
  const std::span<const Track> tracks = tracks_.download(counts.own_tracks);
  const std::span<const std::uint64_t> hit_ids = hit_ids_.download(counts.hit_ids);
  const auto seeds = has_seeds ? seeds_.download(counts.own_tracks) : std::span<const std::uint32_t>();
  executor_->wait();

  out.hits_masked += counts.hits_masked;

  // A stable counting sort by window.
  cursors_.assign(windows.size(), {});
  for (const Track& track : tracks) {
    ++cursors_[track.index].track;
    cursors_[track.index].hit_id += track.hit_count;
  }
  Cursor end{0, out.tracks.size(), out.hit_ids.size()};
  for (Cursor& cursor : cursors_) {
    const Cursor sizes = std::exchange(cursor, {end.track, end.track, end.hit_id});
    end.track += sizes.track;
    end.hit_id += sizes.hit_id;
  }
  out.tracks.resize(end.track);
  out.hit_ids.resize(end.hit_id);
  if (has_seeds) out.seeds.resize(end.track);
  for (const Track& track : tracks) {
    Cursor& cursor = cursors_[track.index];
    Track& placed = out.tracks[cursor.track] = track;
    if (has_seeds) out.seeds[cursor.track] = seeds[&track - tracks.data()];
    placed.index = static_cast<std::uint32_t>(cursor.track++ - cursor.first_track);
    placed.first_hit = cursor.hit_id;
    std::copy_n(&hit_ids[track.first_hit], track.hit_count, &out.hit_ids[cursor.hit_id]);
    cursor.hit_id += track.hit_count;
  }

  for (std::size_t w = 0; w < windows.size(); ++w) {
    if (cut_short || flags[w] != 0) out.flagged.push_back({windows[w].window});
  }
}

}  // namespace fles
