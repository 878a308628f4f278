#include "reco/reconstructor.hpp"

#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>

#include "reco/backends/choice.hpp"
#include "reco/chain/chain.hpp"

namespace fles {
namespace {

/// Hands out consecutive windows to whichever chain asks next.
class WindowQueue {
 public:
  explicit WindowQueue(std::span<const WindowRows> windows) : rest_(windows) {}

  std::span<const WindowRows> take(std::size_t hits, std::size_t least_cost) {
    const std::scoped_lock lock(mutex_);
    std::size_t count = 0;
    for (std::size_t taken = 0; count < rest_.size(); ++count) {
      taken += std::max(rest_[count].size(), least_cost);
      if (taken > hits && count > 0) break;
    }
    const std::span<const WindowRows> batch = rest_.first(count);
    rest_ = rest_.subspan(count);
    return batch;
  }

  void abandon() {
    const std::scoped_lock lock(mutex_);
    rest_ = {};
  }

 private:
  std::mutex mutex_;
  std::span<const WindowRows> rest_;
};

/// How much of a Tracks is filled.
struct Extent {
  std::size_t tracks = 0;
  std::size_t hit_ids = 0;

  static Extent of(const Tracks& all) { return {all.tracks.size(), all.hit_ids.size()}; }
};

/// The tracks of one batch, where its chain left them.
struct Piece {
  std::int64_t first_window;
  const Tracks* source;
  Extent begin, end;
  Extent target{};
};

void clear(Tracks& all) {
  all.tracks.clear();
  all.hit_ids.clear();
  all.flagged.clear();
  all.windows = all.hits = all.hits_masked = 0;
}

/// A chain and what it has made in the current call.
struct Worker {
  Worker(const Plan& plan, Seat seat) : chain(plan, std::move(seat.executor)), batch_hits(seat.batch_hits) {}

  void drain(const Hits& ordered, WindowQueue& queue) {
    const auto take = [&] { return queue.take(batch_hits, chain.least_window_cost()); };
    for (auto windows = take(); !windows.empty(); windows = take()) {
      const Extent begin = Extent::of(made);
      chain.run(ordered, windows, made);
      pieces.push_back({windows.front().window, &made, begin, Extent::of(made)});
    }
  }

  Chain chain;
  std::size_t batch_hits;
  Tracks made;
  std::vector<Piece> pieces;
};

bool is_ordered_in_parallel(const Hits& hits) {
  constexpr std::size_t kRowsPerTask = 1 << 16;
  std::atomic<bool> ordered = true;
  tbb::parallel_for(tbb::blocked_range<std::size_t>(0, hits.size(), kRowsPerTask), [&](const auto& rows) {
    const std::int64_t* const times = hits.time_ns.data();
    if (!std::is_sorted(times + rows.begin(), times + std::min(rows.end() + 1, hits.size()))) ordered = false;
  });
  return ordered;
}

}  // namespace

class Reconstructor::Engine {
 public:
  Engine(const Setup& setup, const Settings& settings, const Resources& resources)
      : plan(setup, settings),
        choice(choose_backend(resources)),
        arena_(std::min(choice.threads, tbb::info::default_concurrency())) {
    for (Seat& seat : choice.seats) workers_.emplace_back(plan, std::move(seat));
  }

  void run(const Hits& hits, TimeRange range, Tracks& result) {
    check_columns(hits);
    arena_.execute([&] {
      if (is_ordered_in_parallel(hits)) {
        run_ordered(hits, range, result);
      } else {
        // Sorting needs times that can be compared.
        for (std::size_t row = 0; row < hits.size(); ++row) {
          if (!HitLimits::is_time(hits[row].time)) check_hit(plan.setup, hits, row);
        }
        run_ordered(sorted_by_time(hits), range, result);
      }
    });
  }

  [[nodiscard]] std::size_t preferred_hits() const {
    // Several batches or large windows for each, so that little time is lost while the last ones finish.
    constexpr std::size_t kLeastPerWorker = 1 << 18;
    std::size_t hits = 0;
    for (const Worker& worker : workers_) hits += std::max(2 * worker.batch_hits, kLeastPerWorker);
    return hits;
  }

  Plan plan;
  BackendChoice choice;

 private:
  void run_ordered(const Hits& ordered, TimeRange range, Tracks& result) {
    if (!ordered.empty()) {
      check_hit(plan.setup, ordered, 0);
      check_hit(plan.setup, ordered, ordered.size() - 1);
    }
    const std::vector<WindowRows> windows = occupied_windows(ordered, plan.grid, range);
    workers_.front().chain.expect(ordered);
    WindowQueue queue(windows);
    tbb::parallel_for(
        std::size_t{0}, workers_.size(),
        [&](std::size_t index) {
          Worker& worker = workers_[index];
          clear(worker.made);
          worker.pieces.clear();
          try {
            worker.drain(ordered, queue);
          } catch (...) {
            queue.abandon();
            throw;
          }
        },
        tbb::simple_partitioner());
    merge(result);
  }

  void merge(Tracks& result) {
    if (workers_.size() == 1) return std::swap(result, workers_.front().made);
    clear(result);
    std::vector<Piece> pieces;
    for (const Worker& worker : workers_) {
      pieces.insert(pieces.end(), worker.pieces.begin(), worker.pieces.end());
      result.flagged.insert(result.flagged.end(), worker.made.flagged.begin(), worker.made.flagged.end());
      result.windows += worker.made.windows;
      result.hits += worker.made.hits;
      result.hits_masked += worker.made.hits_masked;
    }
    std::ranges::sort(result.flagged, {}, &FlaggedWindow::window);
    std::ranges::sort(pieces, {}, &Piece::first_window);

    Extent total;
    for (Piece& piece : pieces) {
      piece.target = total;
      total.tracks += piece.end.tracks - piece.begin.tracks;
      total.hit_ids += piece.end.hit_ids - piece.begin.hit_ids;
    }
    result.tracks.resize(total.tracks);
    result.hit_ids.resize(total.hit_ids);
    tbb::parallel_for(std::size_t{0}, pieces.size(), [&](std::size_t index) {
      const auto& [window, source, begin, end, target] = pieces[index];
      std::copy(source->hit_ids.data() + begin.hit_ids, source->hit_ids.data() + end.hit_ids,
                result.hit_ids.data() + target.hit_ids);
      for (std::size_t i = begin.tracks; i < end.tracks; ++i) {
        Track& track = result.tracks[target.tracks + i - begin.tracks] = source->tracks[i];
        track.first_hit += target.hit_ids - begin.hit_ids;
      }
    });
  }

  tbb::task_arena arena_;
  std::deque<Worker> workers_;
};

Reconstructor::Reconstructor(const Setup& setup, const Settings& settings, const Resources& resources)
    : engine_(std::make_unique<Engine>(setup, settings, resources)) {}
Reconstructor::~Reconstructor() = default;
Reconstructor::Reconstructor(Reconstructor&& other) noexcept = default;
Reconstructor& Reconstructor::operator=(Reconstructor&& other) noexcept = default;

Tracks Reconstructor::run(const Hits& hits) {
  Tracks result;
  engine_->run(hits, {-kMaxTimeNs, kMaxTimeNs}, result);
  return result;
}

void Reconstructor::run(const Hits& hits, TimeRange core, Tracks& result) {
  const std::int64_t length = windows().length_ns;
  if (core.begin_ns > core.end_ns || core.begin_ns % length != 0 || core.end_ns % length != 0) {
    throw std::invalid_argument("the slice from " + std::to_string(core.begin_ns) + " to " +
                                std::to_string(core.end_ns) + " ns is not made of whole windows of " +
                                std::to_string(length) + " ns");
  }
  engine_->run(hits, core, result);
}

const WindowGrid& Reconstructor::windows() const { return engine_->plan.grid; }
Backend Reconstructor::backend() const { return engine_->choice.backend; }
int Reconstructor::threads() const { return engine_->choice.threads; }
std::string Reconstructor::description() const { return engine_->choice.description; }
std::size_t Reconstructor::preferred_hits() const { return engine_->preferred_hits(); }

}  // namespace fles
