#include "services/worker/worker.hpp"

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "proto/checksums.hpp"
#include "proto/frames.hpp"
#include "proto/result.hpp"
#include "proto/time.hpp"
#include "services/monitor/quality.hpp"
#include "services/processor/processor.hpp"
#include "services/runtime/log.hpp"
#include "services/runtime/signals.hpp"
#include "services/runtime/topology.hpp"
#include "services/transport/connections.hpp"
#include "services/transport/member.hpp"
#include "services/worker/fault_injection.hpp"
#include "services/worker/stage.hpp"

namespace fles::farm {
namespace {

/// For so long after a result has left, a repeated order is taken to have crossed it.
constexpr int kTicksToCommit = 2 * kTicksPerSecond;

/// One attempt at a slice, as all threads see it.
struct Task {
  enum class State { kFetching, kWaiting, kComputing, kSent, kCancelled };

  /// False if it is no longer in the state `from`.
  bool go(State from, State to) { return state.compare_exchange_strong(from, to); }

  proto::Message envelope;  ///< Of the session in which it was ordered.
  proto::Process order;
  std::uint32_t worker = 0;
  std::size_t store = 0;
  std::atomic<State> state = State::kFetching;
  int ticks_since_sent = 0;  ///< Only the main thread uses it.
  std::mutex mutex;
  std::string store_endpoint;  ///< Under the lock: the store may move while the slice is computed.
};

struct Job {
  std::shared_ptr<Task> task;
  proto::Slice slice;
  Digis digis;
  Hits hits;
  std::shared_ptr<SliceOutput> output;  ///< Shared with ZeroMQ until it is sent.
};

/// Tells the main thread for how long a stage has been at one slice.
struct Watchdog {
  std::atomic<int> ticks = -1;  ///< Negative while it is idle.
  std::atomic<std::uint64_t> slice = 0;
};

class Worker final : public RoleHandler {
 public:
  Worker(const Config& config, Member& member, Processor& processor, QualityMeter meter)
      : settings_(config.worker),
        member_(member),
        processor_(processor),
        meter_(std::move(meter)),
        builders_(Socket::Intake::kBulk, config.access.bulk),
        stores_(Socket::Intake::kControl, config.access.bulk),
        selection_([this](std::unique_ptr<Job> job) { attempt(&Worker::select, watchdogs_[0], std::move(job)); }),
        tracking_([this](std::unique_ptr<Job> job) { attempt(&Worker::track, watchdogs_[1], std::move(job)); }) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() override { cancel_all(); }

  void prepare(proto::Hello& /*hello*/) override { cancel_all(); }
  void list(std::vector<Socket*>& sockets) override { builders_.list(sockets); }

  void begin() override {
    if (member_.carries_digis() && !has_digis_) {
      processor_.expect_digis();
      has_digis_ = true;
    }
  }

  bool handle(const Received& received) override {
    const proto::Message& message = received.message;
    if (message.has_process()) {
      obey(message.process());
    } else if (message.has_slice_hits()) {
      enqueue(message.slice_hits().slice(), received.payload);
    } else if (message.has_release()) {
      cancel(message.release().slice());
    } else {
      return false;
    }
    return true;
  }

  void forget_below(std::uint64_t slice) override {
    while (!tasks_.empty() && tasks_.begin()->first < slice) cancel(tasks_.begin()->first);
  }

  std::chrono::milliseconds work() override {
    for (proto::Message failure; failures_.try_pop(failure);) member_.tell_scheduler(failure);
    tracking_.check();
    selection_.check();
    if (ticker_.due()) tick();
    return kTick;
  }

  /// Whether a slice is being computed that nobody needs any more.
  [[nodiscard]] bool is_busy() const { return watchdogs_[0].ticks >= 0 || watchdogs_[1].ticks >= 0; }

 private:
  using State = Task::State;

  // The main thread.

  void obey(const proto::Process& order) {
    const std::uint64_t slice = order.slice().number();
    if (const auto known = tasks_.find(slice); known != tasks_.end() && is_at_it(*known->second, order)) return;
    cancel(slice);
    Task& task = *(tasks_[slice] = std::make_shared<Task>());
    task.envelope = member_.message();
    task.order = order;
    task.worker = member_.id();
    task.store = slice % member_.opening().stores();
    task.store_endpoint = order.store_endpoint();

    proto::Message request = member_.message();
    request.mutable_fetch()->mutable_slice()->set_number(slice);
    builders_.to(order.builder(), order.builder_endpoint()).send(request);
  }

  /// Whether a repeated order needs no new start.
  static bool is_at_it(Task& task, const proto::Process& order) {
    const std::scoped_lock lock(task.mutex);
    const bool store_moved = std::exchange(task.store_endpoint, order.store_endpoint()) != order.store_endpoint();
    const State state = task.state;
    return task.order.attempt() == order.attempt() &&
           (state == State::kWaiting || state == State::kComputing || (state == State::kSent && !store_moved));
  }

  void enqueue(const proto::Slice& slice, const Payload& payload) {
    const auto found = tasks_.find(slice.number());
    if (found == tasks_.end() || found->second->state != State::kFetching) return;
    std::unique_ptr<Job> job;
    if (!spare_jobs_.try_pop(job)) job = std::make_unique<Job>();
    if (settings_.reconstruct && has_digis_) proto::Columns<Digis>::read_parts(payload.frames, job->digis);
    if (settings_.reconstruct && !has_digis_) proto::Columns<Hits>::read_parts(payload.frames, job->hits);
    job->slice = slice;
    job->task = found->second;
    job->task->state = State::kWaiting;
    tracking_.push(std::move(job));
  }

  void cancel(std::uint64_t slice) {
    if (const auto task = tasks_.extract(slice)) task.mapped()->state = State::kCancelled;
  }

  void cancel_all() {
    while (!tasks_.empty()) cancel(tasks_.begin()->first);
  }

  void tick() {
    std::erase_if(tasks_, [](const auto& item) {
      Task& task = *item.second;
      return task.state == State::kCancelled ||
             (task.state == State::kSent && ++task.ticks_since_sent > kTicksToCommit);
    });
    for (Watchdog& watchdog : watchdogs_) {
      int ticks = watchdog.ticks;
      if (ticks < 0 || !watchdog.ticks.compare_exchange_strong(ticks, ticks + 1)) continue;
      if (ticks <= settings_.slice_timeout_s * kTicksPerSecond) continue;
      // A thread cannot be stopped. This death counts against the slice like a crash.
      fmt::print(stderr, "fles: slice {} has taken more than {} s\n", watchdog.slice.load(), settings_.slice_timeout_s);
      std::_Exit(EXIT_FAILURE);
    }
  }

  // The two stages.

  /// A slice's error is the scheduler's matter. After one of the back end, the worker cannot be trusted, and ends.
  void attempt(void (Worker::*step)(std::unique_ptr<Job>), Watchdog& watchdog, std::unique_ptr<Job> job) {
    const std::shared_ptr<Task> task = job->task;
    if (!task->go(State::kWaiting, State::kComputing) && task->state != State::kComputing) return;
    watchdog.slice = job->slice.number();
    watchdog.ticks = 0;
    try {
      (this->*step)(std::move(job));
    } catch (const BackendError& error) {
      report_failure(*task, error.what());
      watchdog.ticks = -1;
      throw;
    } catch (const std::exception& error) {
      report_failure(*task, error.what());
    }
    watchdog.ticks = -1;
  }

  void report_failure(Task& task, const char* cause) {
    const std::uint64_t slice = task.order.slice().number();
    log::warning(log::Slice{slice}, "Slice {} has failed: {}", slice, cause);
    proto::Message message = task.envelope;
    message.mutable_failed()->set_slice(slice);
    message.mutable_failed()->set_attempt(task.order.attempt());
    message.mutable_failed()->set_cause(cause);
    failures_.push(message);
    task.state = State::kCancelled;
  }

  void track(std::unique_ptr<Job> job) {
    const proto::Slice& slice = job->slice;
    faults_.inject(slice.number(), job->task->order.attempt());
    job->output = std::make_shared<SliceOutput>();
    SliceOutput& output = *job->output;
    if (has_digis_) {
      processor_.track(job->digis, proto::decode(slice.core()), job->hits, output);
    } else {
      processor_.track(job->hits, proto::decode(slice.core()), output);
    }
    const std::uint64_t rows = output.from_digis ? output.from_digis->counts.digis : output.tracks.hits;
    if (settings_.reconstruct && rows != slice.hits()) {
      throw std::runtime_error(
          fmt::format("it has come with {} of the {} rows that were announced", rows, slice.hits()));
    }
    selection_.push(std::move(job));
  }

  void select(std::unique_ptr<Job> job) {
    proto::Quality quality;
    const auto measure = [&](const SliceOutput& found) { quality = meter_.measure(job->hits, found); };
    if (has_digis_) {
      processor_.select(job->digis, job->hits, *job->output, measure);
    } else {
      processor_.select(job->hits, *job->output, measure);
    }
    const proto::Slice slice = job->slice;
    const std::shared_ptr<Task> task = std::move(job->task);
    const std::shared_ptr<const SliceOutput> output = std::move(job->output);
    // Ahead of the result, which brings the next slice.
    spare_jobs_.push(std::move(job));
    send(*task, slice, output, quality);
  }

  void send(Task& task, const proto::Slice& slice, const std::shared_ptr<const SliceOutput>& output,
            const proto::Quality& quality) {
    proto::Message message = task.envelope;
    proto::SliceResult& header = *message.mutable_result();
    *header.mutable_slice() = slice;
    *header.mutable_settled() = task.order.settled();
    header.set_attempt(task.order.attempt());
    header.set_worker(task.worker);
    header.set_quality(quality.SerializeAsString());
    const Payload payload{proto::write_result(*output, header), output};

    // Counted first, because the last result ends the run.
    const SelectionCounts& counts = output->events.counts;
    Figures& figures = member_.figures();
    ++figures.slices;
    figures.hits += settings_.reconstruct ? output->tracks.hits : slice.hits();
    figures.tracks += counts.tracks;
    figures.bytes_sent += payload.bytes();
    figures.busy_seconds += output->tracking_seconds + output->identification_seconds + output->selection_seconds;
    if (output->from_digis) figures.busy_seconds += output->from_digis->seconds;
    log::debug(log::Slice{slice.number()}, "Slice {}: {} hits, {} tracks in {:.6f} s, {} events in {:.6f} s",
               slice.number(), output->tracks.hits, counts.tracks, output->tracking_seconds, counts.events,
               output->selection_seconds);

    std::unique_lock lock(task.mutex);
    if (!task.go(State::kComputing, State::kSent)) return;
    const std::string endpoint = task.store_endpoint;
    lock.unlock();
    stores_.to(task.store, endpoint).send(message, payload);
  }

  Config::Worker settings_;
  Member& member_;
  Processor& processor_;
  QualityMeter meter_;
  FaultInjection faults_;
  bool has_digis_ = false;  ///< Set before the first job.
  Connections builders_;
  Connections stores_;                                    ///< Only the selection's thread uses them.
  std::map<std::uint64_t, std::shared_ptr<Task>> tasks_;  ///< By slice.
  Ticker ticker_;
  std::array<Watchdog, 2> watchdogs_;
  tbb::concurrent_queue<proto::Message> failures_;
  tbb::concurrent_queue<std::unique_ptr<Job>> spare_jobs_;  ///< Their columns' pages are mapped already.
  // Last, so that each thread ends before its data and before the stage that it feeds.
  Stage<Job> selection_;
  Stage<Job> tracking_;
};

void introduce(const Config::Worker& settings, const Processor& processor, proto::Hello& hello) {
  const Reconstructor& reconstructor = processor.reconstructor();
  hello.set_slots(settings.room.slots);
  hello.set_bytes(settings.room.bytes());
  hello.set_sub_farm(settings.room.sub_farm);
  hello.set_preferred_hits(processor.preferred_hits());
  *hello.mutable_windows() = proto::encode(reconstructor.windows());
  proto::Engine& engine = *hello.mutable_engine();
  engine.set_backend(std::string(name_of(reconstructor.backend())));
  engine.set_description(reconstructor.description());
  engine.set_threads(static_cast<std::uint32_t>(reconstructor.threads()));
  engine.set_finder(std::string(name_of(settings.settings.method)));
  engine.set_finder_description(describe_finder(settings));
}

}  // namespace

void run_worker(const Config& config, std::optional<std::uint32_t> id) {
  drain_on(SIGTERM);
  drain_on(SIGUSR1);
  const int per_host = id ? config.worker.per_host : 1;
  const Resources resources =
      scheduler::take_place(config.worker.resources, static_cast<int>(id.value_or(0)) % per_host, per_host);
  const Setup setup = setup_of(config.input);
  const Menu menu = io::read_menu(config.selection).menu;
  Processor processor(setup, menu, config.worker.settings, resources);
  const Reconstructor& reconstructor = processor.reconstructor();
  Member member(config, proto::ROLE_WORKER, id);
  log::info("Back end: {}, threads: {}", reconstructor.description(), reconstructor.threads());
  log::info("Placement: {}", scheduler::describe_placement(resources));

  introduce(config.worker, processor, member.hello());
  member.hello().set_setup_checksum(proto::checksum_of(setup));
  member.hello().set_menu_checksum(proto::checksum_of(menu));
  member.hello().set_keep_selected(menu.keep == Keep::kSelected);
  Worker worker(config, member, processor, QualityMeter(setup, menu));
  member.take_part(worker);
  if (worker.is_busy()) {
    // Another worker has done that slice, and this one may take long or hang.
    std::this_thread::sleep_for(kTick);
    std::fflush(nullptr);
    if (worker.is_busy()) std::_Exit(EXIT_SUCCESS);
  }
}

}  // namespace fles::farm
