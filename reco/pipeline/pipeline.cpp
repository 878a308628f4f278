#include "reco/pipeline.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <thread>

#include "reco/backends/choice.hpp"
#include "reco/data/refusals.hpp"
#include "reco/exec/stopwatch.hpp"
#include "reco/pipeline/batch_worker.hpp"
#include "reco/pipeline/joining.hpp"
#include "reco/pipeline/slice_index.hpp"
#include "reco/pipeline/slice_losses.hpp"
#include "reco/trigger/availability.hpp"

namespace fles {
namespace {

/// Shares the wall time out among the threads that are busy, so that the times of all their work add up to it.
class SharedClock {
 public:
  /// Returns the seconds that one thread would have had so far, if it had always been busy.
  double read(int more_threads = 0) {
    const std::scoped_lock lock(mutex_);
    const double before = std::exchange(wall_, watch_.seconds());
    if (busy_ > 0) share_ += (wall_ - before) / busy_;
    busy_ += more_threads;
    return share_;
  }

 private:
  std::mutex mutex_;
  Stopwatch watch_;
  double wall_ = 0, share_ = 0;
  int busy_ = 0;
};

struct BatchUnderWay {
  TimeRange core;
  BatchResult result{};
  std::exception_ptr error{};
};

struct SliceUnderWay {
  SliceInput input;
  std::function<void(std::future<SliceOutput>)> done{};
  std::promise<SliceOutput> promise{};
  bool taken = false;  ///< Whether a thread has begun its index.
  std::optional<SliceIndex> index{};
  std::optional<std::int64_t> next_ns{};  ///< The start of its next batch.
  std::deque<BatchUnderWay> batches{};
  int busy_threads = 0;
  std::exception_ptr error{};
};

/// Several stages last as long as their slowest item, whatever the batch, so large batches pay. But the identification
/// needs a stream for each core, and the combinatorial filter would split such batches again.
GpuLoad gpu_load_for(const PipelinePlan& plan) {
  if (plan.identification || plan.tracking.settings.method == Finder::kCkf) return {};
  return {.streams = 20,
          .batch_hits = 2'500'000,
          .hits_at_once = 50'000'000,
          .bytes_per_hit = 1700,
          .streams_per_thread = 1.25};
}

/// Beside a GPU, a core would only delay the slices that it took a batch of. Identification does need it.
BackendChoice without_idle_cores(BackendChoice choice, const PipelinePlan& plan) {
  if (choice.backend != Backend::kCuda || plan.identification) return choice;
  std::erase_if(choice.slots, [](const ExecutorSlot& slot) { return slot.gpu == kNoGpu; });
  choice.description = choice.gpu_description;
  return choice;
}

}  // namespace

class Pipeline::Engine {
 public:
  Engine(const Setup& setup, const Menu& menu, const Settings& settings, const Resources& resources,
         const Mapping& mapping)
      : plan(setup, menu, settings, resources, mapping),
        choice(
            without_idle_cores(choose_backend(plan.tracking, resources, Precision::kSingle, gpu_load_for(plan)), plan)),
        threads_(start_slot_threads(
            resources, choice.gpu_of_each_slot(),
            [this](const std::stop_token& stop, std::size_t slot) { serve(stop, choice.slots[slot]); })) {}

  ~Engine() {
    for (std::jthread& thread : threads_) thread.request_stop();
  }

  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  void submit(SliceUnderWay slice) {
    const std::scoped_lock lock(mutex_);
    slices_.push_back(std::move(slice));
    work_.notify_one();
  }

  [[nodiscard]] std::int64_t reach_of(const SliceInput& slice) const {
    return (plan.identification ? plan.tracking.grid.halo_ns : 0) + (has_digis(slice) ? plan.sensors().halo_ns() : 0) +
           (slice.raw.empty() ? 0 : plan.cabling.reach_ns());
  }

  /// A core finds hits in several windows at once, or else it would spend its time on their halos.
  [[nodiscard]] static std::size_t batch_hits(const ExecutorSlot& slot, bool from_digis) {
    constexpr std::size_t kFromDigis = 3 << 17;
    constexpr std::size_t kFromHits = 1 << 15;
    return std::max(slot.batch_hits, from_digis ? kFromDigis : kFromHits);
  }

  PipelinePlan plan;
  BackendChoice choice;

 private:
  using Slices = std::list<SliceUnderWay>;

  void serve(const std::stop_token& stop, const ExecutorSlot& slot) {
    std::optional<BatchWorker> worker;
    std::unique_lock lock(mutex_);
    Slices::iterator slice;
    while (work_.wait(lock, stop, [&] { return (slice = next_slice()) != slices_.end(); }) && !stop.stop_requested()) {
      ++slice->busy_threads;
      slice->taken ? run_batch(*slice, slot, worker, lock) : make_index(*slice, lock);
      if (--slice->busy_threads > 0 || slice->next_ns) continue;
      Slices finished;
      finished.splice(finished.end(), slices_, slice);
      lock.unlock();
      finish(finished.front());
      finished.clear();
      lock.lock();
    }
  }

  /// An index comes first, so that a slice is ready by the time that the one before it has no batch left.
  Slices::iterator next_slice() {
    const auto fresh = std::ranges::find(slices_, false, &SliceUnderWay::taken);
    if (fresh != slices_.end()) return fresh;
    return std::ranges::find_if(slices_, [](const SliceUnderWay& slice) { return slice.next_ns.has_value(); });
  }

  void make_index(SliceUnderWay& slice, std::unique_lock<std::mutex>& lock) {
    slice.taken = true;
    lock.unlock();
    std::optional<std::int64_t> first_ns;
    try {
      check_slice(plan.tracking.grid, slice.input.core);
      first_ns = slice.index.emplace(slice.input, plan.tracking.setup, plan.tracking.grid, reach_of(slice.input))
                     .next_work(slice.input.core.begin_ns);
    } catch (...) {
      slice.error = std::current_exception();
    }
    lock.lock();
    slice.next_ns = first_ns;
    work_.notify_all();
  }

  [[nodiscard]] std::int64_t longest_batch_ns(const SliceInput& slice) const {
    constexpr std::int64_t kMostWindows = 1 << 16;
    constexpr std::int64_t kLongestNs = 1 << 27;
    const WindowGrid& grid = plan.tracking.grid;
    const std::int64_t longest = std::min(kMostWindows * grid.length_ns, kLongestNs);
    if (!has_digis(slice)) return longest;
    return std::min(longest, longest_digi_span_ns(plan.sensors()) - 2 * (grid.halo_ns + plan.digi_halo_ns()));
  }

  void run_batch(SliceUnderWay& slice, const ExecutorSlot& slot, std::optional<BatchWorker>& worker,
                 std::unique_lock<std::mutex>& lock) {
    const SliceIndex& index = slice.index.value();
    const std::int64_t begin_ns = slice.next_ns.value();
    const std::int64_t end_ns =
        index.batch_end(begin_ns, batch_hits(slot, has_digis(slice.input)), longest_batch_ns(slice.input));
    BatchUnderWay& batch = slice.batches.emplace_back(BatchUnderWay{{begin_ns, end_ns}});
    slice.next_ns = index.next_work(end_ns);
    lock.unlock();
    clock_.read(1);
    try {
      // The margins and the fakes may bring more hits than were meant, which should not make a second, small batch.
      if (!worker) worker.emplace(plan, *slot.executor, slot.batch_hits * 5 / 4, [this] { return clock_.read(); });
      batch.result = worker->run(slice.input, batch.core);
    } catch (...) {
      batch.error = std::current_exception();
      worker.reset();  // It may have been left in any state.
    }
    clock_.read(-1);
    lock.lock();
    if (batch.error) slice.next_ns.reset();
  }

  [[nodiscard]] SliceOutput output_of(SliceUnderWay& slice) const {
    if (slice.error) std::rethrow_exception(slice.error);

    std::vector<SliceOutput*> parts;
    std::vector<std::uint64_t> cells;
    for (BatchUnderWay& batch : slice.batches) {
      if (batch.error) std::rethrow_exception(batch.error);
      parts.push_back(&batch.result.output);
      const std::vector<std::uint64_t>& more = batch.result.histogram_cells;
      cells.resize(std::max(cells.size(), more.size()));
      std::transform(more.begin(), more.end(), cells.begin(), cells.begin(), std::plus());
    }
    SliceOutput output = parts.empty() ? plan.empty_output(slice.input) : joined(parts);
    output.core = slice.input.core;
    output.rows = slice.input.rows();
    output.input_events = slice.input.input_events;
    book_losses(slice.input, plan.tracking.grid, output);
    slice.input.owner.reset();
    plan.histograms.read(cells, output.quality);
    output.unavailable_lines =
        unavailable_lines(plan.selection.program, plan.tracking.setup, output.quality.hits_by_station);
    return output;
  }

  void finish(SliceUnderWay& slice) const {
    try {
      slice.promise.set_value(output_of(slice));
    } catch (...) {
      slice.input.owner.reset();
      slice.promise.set_exception(std::current_exception());
    }
    if (slice.done) slice.done(slice.promise.get_future());
  }

  SharedClock clock_;
  std::mutex mutex_;
  std::condition_variable_any work_;
  Slices slices_;
  std::vector<std::jthread> threads_;
};

Pipeline::Pipeline(const Setup& setup, const Menu& menu, const Settings& settings, const Resources& resources,
                   const Mapping& mapping)
    : engine_(std::make_unique<Engine>(setup, menu, settings, resources, mapping)) {}

Pipeline::~Pipeline() = default;
Pipeline::Pipeline(Pipeline&& other) noexcept = default;
Pipeline& Pipeline::operator=(Pipeline&& other) noexcept = default;

std::future<SliceOutput> Pipeline::submit(SliceInput slice) {
  SliceUnderWay under_way{std::move(slice)};
  std::future<SliceOutput> result = under_way.promise.get_future();
  engine_->submit(std::move(under_way));
  return result;
}

void Pipeline::submit(SliceInput slice, std::function<void(std::future<SliceOutput>)> done) {
  engine_->submit({std::move(slice), std::move(done)});
}

const WindowGrid& Pipeline::windows() const { return engine_->plan.tracking.grid; }

std::int64_t Pipeline::halo_ns() const {
  return windows().halo_ns + engine_->plan.digi_halo_ns() + engine_->plan.cabling.reach_ns();
}

Backend Pipeline::backend() const { return engine_->choice.backend; }
int Pipeline::threads() const { return engine_->choice.threads; }
std::string Pipeline::description() const { return engine_->choice.description; }

std::size_t Pipeline::preferred_hits() const {
  std::size_t hits = 0;
  for (const ExecutorSlot& slot : engine_->choice.slots) hits += Engine::batch_hits(slot, true);
  return hits;
}

}  // namespace fles
