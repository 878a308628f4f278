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
  const WindowRows none{0, {}, slice.core_end, slice.core_end, slice.core_end, slice.core_end, 0};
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
    : stations_(executor),
      field_(executor),
      masks_(executor),
      material_(executor),
      displacements_(executor),
      view_(model.view()) {
  view_.stations = stations_.upload(model.stations);
  view_.field = field_.upload(model.field);
  view_.masks = masks_.upload(model.masks);
  view_.material = material_.upload(model.material);
  view_.alignment.displacements = displacements_.upload(model.alignment.displacements);
}

Chain::Chain(const Plan& plan, Executor& executor)
    : plan_(plan),
      executor_(executor),
      detector_(executor, plan.model),
      loader_(executor, plan),
      arena_(executor),
      counts_(executor),
      window_flags_(executor),
      sorter_(executor),
      downloads_(executor),
      tracks_(executor),
      hit_ids_(executor),
      hit_rows_(executor),
      seeds_(executor) {}

std::size_t Chain::batch_size(std::span<const WindowRows> windows, std::size_t hits) const {
  // Even an almost empty window costs its time bins.
  const std::size_t least_cost = loader_.most_slabs();
  // Where hits make many combinations, fewer of them fit into a GPU's memory.
  if (!executor_.shares_host_memory()) hits = hits * kFirstCombinationsPerHit / combinations_per_hit_;
  std::size_t count = 0;
  for (std::size_t taken = 0; count < windows.size(); ++count) {
    taken += std::max(windows[count].size(), least_cost);
    if (taken > hits && count > 0) break;
  }
  return count;
}

void Chain::clear() {
  tracks_.clear();
  hit_ids_.clear();
  hit_rows_.clear();
  seeds_.clear();
  flagged_.clear();
  hits_masked_ = 0;
}

ResidentTracks Chain::tracks() const { return {tracks_.table(), hit_ids_.table(), hit_rows_.data(), seeds_.table()}; }

void Chain::run(const ChainInput& input, std::span<const WindowRows> windows, Tracks& out) {
  clear();
  add(input, windows);
  downloads_.append(tracks_.table(), out.tracks);
  downloads_.append(hit_ids_.table(), out.hit_ids);
  downloads_.append(seeds_.table(), out.seeds);
  downloads_.finish();
  out.flagged = flagged_;
  out.hits = windows.back().own_end - windows.front().own_begin;
  out.hits_masked = hits_masked_;
}

// NOLINTNEXTLINE(misc-no-recursion): a batch that does not fit is halved.
void Chain::add(const ChainInput& input, std::span<const WindowRows> windows) {
  const auto is_too_large = [&](const WindowRows& rows) {
    return rows.size() > static_cast<std::size_t>(plan_.settings.budget.hits);
  };
  const auto check = [&] {
    if (input.hits != nullptr) check_hits(plan_.setup, *input.hits, windows.front().begin, windows.back().end);
  };
  if (std::ranges::none_of(windows, is_too_large)) {
    const LoadedBatch loaded = loader_.load(input, windows);
    int passes = input.seeds != nullptr ? 1 : static_cast<int>(plan_.settings.passes.size());
    Counts counts = attempt(loaded, input.seeds, passes);
    if (counts.faulty != 0) check();
    const bool over_budget = counts.stop != 0;
    // A window that is over budget on its own keeps the tracks of the passes before that.
    while (counts.stop != 0 && windows.size() == 1) {
      passes = std::min(passes - 1, counts.passes_done);
      counts = attempt(loaded, input.seeds, passes);
    }
    if (counts.stop == 0) return collect(input, counts, windows, over_budget);
  } else if (windows.size() == 1) {
    check();
    if (input.hits != nullptr)
      hits_masked_ += masked_among(plan_, *input.hits, windows[0].own_begin, windows[0].own_end);
    return flagged_.push_back({windows[0].window});
  }
  add(input, windows.first(windows.size() / 2));
  add(input, windows.subspan(windows.size() / 2));
}

Counts Chain::attempt(const LoadedBatch& loaded, const OwnSeeds* seeds, int passes) {
  // Several windows together may need more than one window's budget. If they need more than this, the batch is split.
  constexpr int kMostCombinationsPerHit = 12;
  const int budget = plan_.settings.budget.combinations;
  const auto combinations = [&](int per_hit) {
    return std::max(budget, loaded.window_count > 1 ? per_hit * loaded.hit_count : 0);
  };
  // A batch gets no more links than one window may, so what fits in a batch would fit alone.
  const int most_ckf = std::max(budget / CkfSweep::kLinksPerRoom, 1);
  const bool has_ckf = seeds != nullptr || plan_.settings.method == Finder::kCkf;
  ckf_room_ =
      std::max(ckf_room_, static_cast<int>(plan_.settings.ckf.first_room * static_cast<float>(loaded.hit_count)));
  // One flash must not slow a GPU for good.
  constexpr int kMostCalmBatches = 32;
  if (!executor_.shares_host_memory() && ++calm_batches_ == kMostCalmBatches) {
    combinations_per_hit_ = std::max(combinations_per_hit_ / 2, kFirstCombinationsPerHit);
    calm_batches_ = 0;
  }
  // Fitted tracks are large, and few batches have as many as they could.
  constexpr int kLeastOwnTracks = 1 << 12;
  const auto own_tracks = [&] {
    return std::min(loaded.hit_count / 2, kLeastOwnTracks + loaded.hit_count / hits_per_track_);
  };
  for (;;) {
    // A track that has won its hits uses up at least four of at most 2 * hits clusters, so all passes together fit.
    Room room{.ckf = has_ckf ? std::clamp(ckf_room_, 1, most_ckf) : 0,
              .tracks = loaded.hit_count / 2,
              .own_tracks = own_tracks(),
              .hit_ids = 3 * loaded.hit_count,
              .combinations = combinations(combinations_per_hit_)};
    if (seeds != nullptr && !seeds->options.resolve_ambiguities) {
      room.tracks = room.own_tracks = room.ckf;
      room.hit_ids = room.ckf * kSlotsPerStation * detector_.view().station_count;
    }
    const Counts counts = attempt_once(loaded, seeds, passes, room);
    if (std::max(counts.doublets, counts.pairs) > room.combinations &&
        room.combinations < combinations(kMostCombinationsPerHit)) {
      combinations_per_hit_ *= 2;
      calm_batches_ = 0;
      if (!executor_.shares_host_memory()) return counts;  // See batch_size().
    } else if (counts.own_tracks > room.own_tracks && room.own_tracks < room.tracks) {
      hits_per_track_ /= 2;
    } else if (has_ckf && room.ckf < most_ckf && counts.ckf.need_more_than(room.ckf)) {
      ckf_room_ = 2 * room.ckf;
    } else {
      return counts;
    }
  }
}

Counts Chain::attempt_once(const LoadedBatch& loaded, const OwnSeeds* seeds, int passes, const Room& room) {
  *counts_.reserve_host(1) = Batch::initial_counts(plan_, loaded);
  std::fill_n(window_flags_.reserve_host(loaded.window_count), loaded.window_count, 0);
  arena_.reset();
  output_ = {counts_.upload(1),
             window_flags_.upload(loaded.window_count),
             arena_.take<Track>(room.own_tracks),
             arena_.take<std::uint64_t>(room.hit_ids),
             arena_.take<int>(room.hit_ids),
             seeds == nullptr ? nullptr : arena_.take<std::uint32_t>(room.own_tracks)};
  Batch batch(executor_, arena_, plan_, detector_.view(), loaded, room, output_);
  if (seeds == nullptr) {
    for (int pass = 0; pass < passes; ++pass) batch.find_tracks(plan_.settings.passes[pass]);
    batch.merge_clones();
  } else if (passes > 0) {
    batch.follow_own_seeds(seeds->options);
  }
  batch.fit_tracks();
  const Counts& counts = counts_.download(1).front();
  window_flags_.download(loaded.window_count);
  executor_.wait();
  return counts;
}

void Chain::collect(const ChainInput& input, const Counts& counts, std::span<const WindowRows> windows,
                    bool cut_short) {
  for (std::size_t w = 0; w < windows.size(); ++w) {
    if (cut_short || window_flags_.host()[w] != 0) flagged_.push_back({windows[w].window});
  }
  hits_masked_ += counts.hits_masked;
  const int count = counts.own_tracks;
  if (count == 0) return;

  const int seed_count = input.seeds == nullptr ? 0 : count;
  const ResidentTracks fitted{
      {output_.tracks, count}, {output_.hit_ids, counts.hit_ids}, output_.hit_rows, {output_.seeds, seed_count}};
  const SortField window = SortField::of(fitted.tracks.first, &Track::index, bits_for(std::ssize(windows)));
  const std::size_t first_hit = hit_ids_.size();
  const TrackDestination to{tracks_.add(count), hit_ids_.add(counts.hit_ids), hit_rows_.add(counts.hit_ids),
                            seeds_.add(seed_count), first_hit};
  const int first_row = input.hits == nullptr ? static_cast<int>(windows.front().begin) : 0;
  StageQueue{executor_, &output_.counts->stop}(PlaceTracks{{nullptr, &output_.counts->hit_ids, counts.hit_ids},
                                                           sorter_.sort(nullptr, count, {window}),
                                                           fitted,
                                                           first_row,
                                                           to},
                                               count);
}

}  // namespace fles
