#include "reco/reconstructor.hpp"

#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>

#include "reco/backends/choice.hpp"
#include "reco/data/refusals.hpp"
#include "reco/exec/thread_pool.hpp"
#include "reco/pipeline/assembler.hpp"
#include "reco/tracking/chain/chain.hpp"

namespace fles {
namespace {

/// Hands out consecutive windows to whichever chain asks next.
class WindowQueue {
 public:
  explicit WindowQueue(std::span<const WindowRows> windows) : rest_(windows) {}

  struct Share {
    std::size_t number;
    std::span<const WindowRows> windows;  ///< Empty at the end.
  };

  Share take(const Chain& chain, std::size_t hits) {
    const std::scoped_lock lock(mutex_);
    const std::size_t count = chain.batch_size(rest_, hits);
    return {shares_++, std::exchange(rest_, rest_.subspan(count)).first(count)};
  }

  void abandon() {
    const std::scoped_lock lock(mutex_);
    rest_ = {};
  }

 private:
  std::mutex mutex_;
  std::span<const WindowRows> rest_;
  std::size_t shares_ = 0;
};

struct Worker {
  Worker(const Plan& plan, ExecutorSlot slot)
      : executor(std::move(slot.executor)), chain(plan, *executor), batch_hits(slot.batch_hits) {}

  void drain(const ChainInput& input, WindowQueue& queue, Assembler& assembler) {
    for (;;) {
      const auto [number, windows] = queue.take(chain, batch_hits);
      if (windows.empty()) return;
      Tracks piece = assembler.blank();
      chain.run(input, windows, piece);
      assembler.deliver(number, std::move(piece));
    }
  }

  std::unique_ptr<Executor> executor;
  Chain chain;
  std::size_t batch_hits;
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

/// Leaves out the hits of the layers behind the tracker. One of an unknown station stays, to be refused.
void copy_tracker_hits(const Setup& setup, const Hits& hits, Column<std::size_t>& rows, Hits& copy) {
  rows.resize(hits.size());
  std::size_t count = 0;
  for (std::size_t row = 0; row < hits.size(); ++row) {
    rows[count] = row;
    count += hits.station[row] < setup.stations.size() || hits.station[row] >= setup.station_count() ? 1 : 0;
  }
  copy.resize(count);
  constexpr std::size_t kRowsPerTask = 1 << 14;
  tbb::parallel_for(tbb::blocked_range<std::size_t>(0, count, kRowsPerTask), [&](const auto& share) {
    Hits::for_each_tracker_column(
        [&](auto& to, const auto& from) {
          for (std::size_t row = share.begin(); row < share.end(); ++row) to[row] = from[rows[row]];
        },
        copy, hits);
    for (std::size_t row = share.begin(); row < share.end(); ++row)
      copy.sensor[row] = hits.sensor.empty() ? kNoSensor : hits.sensor[rows[row]];
  });
}

}  // namespace

class Reconstructor::Engine {
 public:
  Engine(const Setup& setup, const Settings& settings, const Resources& resources)
      : plan(setup, settings), choice(choose_backend(plan, resources)), pool_(resources, choice.gpu_of_each_slot()) {
    for (ExecutorSlot& slot : choice.slots) workers_.emplace_back(plan, std::move(slot));
  }

  void run(const Hits& all, TimeRange range, Tracks& result, const OwnSeeds* seeds = nullptr) {
    check_columns(all);
    pool_.execute([&] {
      const bool only_tracker = plan.setup.downstream.layers.empty();
      if (!only_tracker) copy_tracker_hits(plan.setup, all, tracker_rows_, tracker_hits_);
      const Hits& hits = only_tracker ? all : tracker_hits_;
      if (is_ordered_in_parallel(hits)) {
        run_ordered({.hits = &hits, .seeds = seeds}, range, result);
      } else {
        const Hits sorted = checked_and_sorted(plan.setup, hits);
        run_ordered({.hits = &sorted, .seeds = seeds}, range, result);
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
  void run_ordered(const ChainInput& input, TimeRange range, Tracks& result) {
    const Hits& ordered = *input.hits;
    if (!ordered.empty()) {
      check_hit(plan.setup, ordered, 0);
      check_hit(plan.setup, ordered, ordered.size() - 1);
    }
    const SliceRows slice = lay_out_slice(ordered, plan.grid, range);
    const std::vector<WindowRows>& windows = slice.windows;
    workers_.front().chain.expect(ordered);
    WindowQueue queue(windows);
    assembler_.start(result, windows.empty() ? 0 : windows.back().own_end - windows.front().own_begin);
    on_each_worker([&](Worker& worker) {
      try {
        worker.drain(input, queue, assembler_);
      } catch (...) {
        queue.abandon();
        throw;
      }
    });
    on_each_worker([&](Worker& /*worker*/) {
      while (assembler_.copy_one()) {
      }
    });
    count_cores(plan, ordered, slice, result);
  }

  template <class Work>
  void on_each_worker(const Work& work) {
    pool_.on_each_slot([&](std::size_t slot) { work(workers_[slot]); });
  }

  Column<std::size_t> tracker_rows_;
  Hits tracker_hits_;
  Assembler assembler_;
  ThreadPool pool_;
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
  check_slice(windows(), core);
  engine_->run(hits, core, result);
}

Tracks Reconstructor::follow(const Hits& hits, std::span<const TrackState> seeds, const SeedOptions& options) {
  validate(options);
  const Plan& plan = engine_->plan;
  const OwnSeeds own(plan.setup, plan.settings, plan.grid, seeds, options);
  Tracks result;
  engine_->run(hits, {-kMaxTimeNs, kMaxTimeNs}, result, &own);
  return result;
}

const WindowGrid& Reconstructor::windows() const { return engine_->plan.grid; }
Backend Reconstructor::backend() const { return engine_->choice.backend; }
int Reconstructor::threads() const { return engine_->choice.threads; }
std::string Reconstructor::description() const { return engine_->choice.description; }
std::size_t Reconstructor::preferred_hits() const { return engine_->preferred_hits(); }

}  // namespace fles
