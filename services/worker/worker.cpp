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

#include "io/flesnet/mapping.hpp"
#include "proto/checksums.hpp"
#include "proto/components.hpp"
#include "proto/losses.hpp"
#include "proto/result.hpp"
#include "proto/time.hpp"
#include "reco/pipeline.hpp"
#include "services/monitor/quality.hpp"
#include "services/runtime/conditions.hpp"
#include "services/runtime/log.hpp"
#include "services/runtime/signals.hpp"
#include "services/runtime/topology.hpp"
#include "services/transport/connections.hpp"
#include "services/transport/member.hpp"
#include "services/transport/shared_memory.hpp"
#include "services/worker/alignment_watch.hpp"
#include "services/worker/fault_injection.hpp"
#include "services/worker/occupancy_watch.hpp"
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
  std::shared_ptr<const io::Conditions> conditions;
  std::uint32_t worker = 0;
  Payload borrowed;  ///< Only the loans of its data.
  std::atomic<State> state = State::kFetching;
  int ticks_since_sent = 0;  ///< Only the main thread uses it.
  std::mutex mutex;
  std::string store_endpoint;  ///< Under the lock: the store may move while the slice is computed.
};

struct Job {
  std::shared_ptr<Task> task;
  proto::Slice slice;
  SliceInput input{};
  proto::Occupancy occupancy{};
  std::shared_ptr<const Setup> setup{};
  std::future<SliceOutput> output{};
  std::shared_ptr<const void> under_way{};  ///< See Computation.
};

/// Tells the main thread for how long a slice has been under way.
struct Computation {
  std::uint64_t slice;
  std::weak_ptr<const void> under_way;
  int ticks = 0;
};

using MakePipeline = ConditionedPipeline::Make;

class Worker final : public RoleHandler {
 public:
  Worker(const Config& config, const Setup& setup, Member& member, MakePipeline make_pipeline,
         std::unique_ptr<Pipeline> pipeline)
      : settings_(config.worker),
        setup_(setup),
        member_(member),
        make_pipeline_(std::move(make_pipeline)),
        memory_(config.farm.shared_memory),
        builders_(Socket::Intake::kBulk, config.access.bulk),
        stores_(Socket::Intake::kControl, config.access.bulk),
        sending_([this](std::unique_ptr<Job> job) { attempt(&Worker::send, std::move(job)); }),
        pipeline_(std::make_unique<ConditionedPipeline>(setup, Mapping(), make_pipeline_, std::move(pipeline))),
        submitting_([this](std::unique_ptr<Job> job) { attempt(&Worker::submit, std::move(job)); }) {}

  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() override { cancel_all(); }

  void prepare(proto::Hello& /*hello*/) override { cancel_all(); }
  void list(std::vector<Socket*>& sockets) override { builders_.list(sockets); }

  void begin() override {
    // Only the sources need have the mapping's file. A daemon stays with one run, and so with one mapping.
    if (std::exchange(has_begun_, true) || !member_.carries_digis()) return;
    const std::string& text = member_.opening().mapping();
    const Mapping mapping = text.empty() ? Mapping() : io::flesnet::parse_mapping(text, "the run's mapping");
    occupancy_.emplace(setup_, mapping);
    if (text.empty()) return;
    pipeline_.reset();
    pipeline_ = std::make_unique<ConditionedPipeline>(setup_, mapping, make_pipeline_);
  }

  bool handle(const Received& received) override {
    const proto::Message& message = received.message;
    if (message.has_process()) {
      obey(message.process());
    } else if (message.has_slice_hits()) {
      enqueue(received);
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
    submitting_.check();
    sending_.check();
    if (ticker_.due()) tick();
    return kTick;
  }

  /// Whether a slice is being computed that nobody needs any more.
  [[nodiscard]] bool is_busy() const {
    return std::ranges::any_of(computations_, [](const Computation& one) { return !one.under_way.expired(); });
  }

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
    task.conditions = member_.conditions_of(order.slice());
    task.worker = member_.id();
    task.store_endpoint = order.store_endpoint();

    proto::Message request = member_.message();
    request.mutable_fetch()->mutable_slice()->set_number(slice);
    request.mutable_fetch()->set_memory_domain(memory_.domain());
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

  void enqueue(const Received& received) {
    const proto::SliceHits& message = received.message.slice_hits();
    const auto found = tasks_.find(message.slice().number());
    if (found == tasks_.end() || found->second->state != State::kFetching) return;
    const auto owner =
        std::make_shared<std::pair<Payload, proto::ComponentMemory>>(memory_.take(received), proto::ComponentMemory());
    auto job = std::make_unique<Job>(Job{found->second, message.slice()});
    if (settings_.reconstruct)
      job->input = proto::read_components(message.components(), owner->first.frames, owner->second);
    job->input.core = proto::decode(message.slice().core());
    job->input.owner = owner;
    job->task->borrowed.loans = owner->first.loans;
    job->input.losses = proto::decode(message.slice().losses());
    job->input.input_events = proto::decode(message.slice().input_events());
    // An empty one says that the slice is of digis, whatever else it has.
    if (member_.carries_digis()) job->input.digis.emplace_back();
    job->under_way = std::make_shared<int>();
    computations_.push_back({message.slice().number(), job->under_way});
    job->task->state = State::kWaiting;
    submitting_.push(std::move(job));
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
    memory_.tidy();
    // The later ones may only be waiting for the first.
    std::erase_if(computations_, [](const Computation& one) { return one.under_way.expired(); });
    if (computations_.empty() || computations_.front().ticks++ <= settings_.slice_timeout_s * kTicksPerSecond) return;
    // A thread cannot be stopped. This death counts against the slice like a crash.
    fmt::print(stderr, "fles: slice {} has taken more than {} s\n", computations_.front().slice,
               settings_.slice_timeout_s);
    std::_Exit(EXIT_FAILURE);
  }

  // The threads before and behind the pipeline.

  /// A slice's error is the scheduler's matter. After one of the back end, the worker cannot be trusted, and ends.
  void attempt(void (Worker::*step)(std::unique_ptr<Job>), std::unique_ptr<Job> job) {
    const std::shared_ptr<Task> task = job->task;
    if (!task->go(State::kWaiting, State::kComputing) && task->state != State::kComputing) return;
    try {
      (this->*step)(std::move(job));
    } catch (const BackendError& error) {
      report_failure(*task, error.what());
      throw;
    } catch (const std::exception& error) {
      report_failure(*task, error.what());
    }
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

  void submit(std::unique_ptr<Job> job) {
    faults_.inject(job->slice.number(), job->task->order.attempt());
    if (occupancy_) job->occupancy = occupancy_->sample(job->input);
    // The watch on the alignment needs the hits that tracks name.
    SliceInput input = member_.carries_digis() ? std::exchange(job->input, {}) : job->input;
    const io::Conditions* const conditions = job->task->conditions.get();
    job->setup = pipeline_->prepare(conditions);
    pipeline_->submit(conditions, std::move(input),
                      [this, waiting = std::shared_ptr(std::move(job))](std::future<SliceOutput> output) {
                        waiting->output = std::move(output);
                        sending_.push(std::make_unique<Job>(std::move(*waiting)));
                      });
  }

  void send(std::unique_ptr<Job> job) {
    Task& task = *job->task;
    const proto::Slice& slice = job->slice;
    // Its words may have changed meanwhile. The repeated order then brings what is left of the slice.
    if (!is_intact(task.borrowed)) {
      task.state = State::kCancelled;
      return;
    }
    const auto output = std::make_shared<const SliceOutput>(job->output.get());
    if (settings_.reconstruct && output->rows != slice.hits()) {
      throw std::runtime_error(
          fmt::format("it has come with {} of the {} rows that were announced", output->rows, slice.hits()));
    }
    proto::Message message = task.envelope;
    proto::SliceResult& header = *message.mutable_result();
    *header.mutable_slice() = slice;
    header.mutable_slice()->clear_losses();
    proto::append(*header.mutable_slice()->mutable_losses(), output->losses);
    *header.mutable_settled() = task.order.settled();
    header.set_attempt(task.order.attempt());
    header.set_worker(task.worker);
    header.set_quality(quality_of(*output, job->occupancy).SerializeAsString());
    const Payload payload{proto::write_result(*output, header), output};

    // Counted first, because the last result ends the run.
    const SelectionCounts& counts = output->events.counts;
    Figures& figures = member_.figures();
    ++figures.slices;
    alignment_.add(job->setup, std::exchange(job->input, {}), *output, figures);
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
    stores_.to(task.order.store(), endpoint).send(message, payload);
  }

  Config::Worker settings_;
  const Setup& setup_;
  Member& member_;
  MakePipeline make_pipeline_;
  bool has_begun_ = false;
  AlignmentWatch alignment_;                 ///< Only the sending thread uses it.
  std::optional<OccupancyWatch> occupancy_;  ///< Only the submitting thread uses it.
  FaultInjection faults_;
  SharedMemory memory_;
  Connections builders_;
  Connections stores_;                                    ///< Only the sending thread uses them.
  std::map<std::uint64_t, std::shared_ptr<Task>> tasks_;  ///< By slice.
  Ticker ticker_;
  std::vector<Computation> computations_;
  tbb::concurrent_queue<proto::Message> failures_;
  // Last, so that each thread ends before its data and before those that it feeds.
  Stage<Job> sending_;
  std::unique_ptr<ConditionedPipeline> pipeline_;
  Stage<Job> submitting_;
};

void introduce(const Config::Worker& settings, const Pipeline& pipeline, proto::Hello& hello) {
  // Two slices keep the pipeline busy while a result is stored. A GPU does several while a store waits for its disk.
  constexpr std::uint32_t kSlots = 3;
  constexpr std::uint32_t kSlotsWithGpu = 6;
  hello.set_slots(settings.room.slots.value_or(pipeline.backend() == Backend::kCuda ? kSlotsWithGpu : kSlots));
  hello.set_bytes(settings.room.bytes());
  hello.set_sub_farm(settings.room.sub_farm);
  hello.set_preferred_hits(pipeline.preferred_hits());
  *hello.mutable_windows() = proto::encode(pipeline.windows());
  proto::Engine& engine = *hello.mutable_engine();
  engine.set_backend(std::string(name_of(pipeline.backend())));
  engine.set_description(pipeline.description());
  engine.set_threads(static_cast<std::uint32_t>(pipeline.threads()));
  engine.set_finder(std::string(name_of(settings.settings.method)));
  engine.set_finder_description(describe_finder(settings));
}

}  // namespace

void run_worker(const Config& config, std::optional<std::uint32_t> id) {
  drain_on(SIGTERM);
  drain_on(SIGUSR1);
  const int per_host = id ? config.worker.per_host : 1;
  // It confines the process, so a later run of a service must not divide the cores again.
  static const Resources resources =
      scheduler::take_place(config.worker.resources, static_cast<int>(id.value_or(0)) % per_host, per_host);
  const Setup setup = setup_of(config.input);
  const Menu menu = io::read_menu(config.selection).menu;
  const auto make_pipeline = [&](const Setup& present, const Mapping& mapping) {
    return std::make_unique<Pipeline>(present, menu, config.worker.settings, resources, mapping);
  };
  std::unique_ptr<Pipeline> pipeline = make_pipeline(setup, {});
  Member member(config, proto::ROLE_WORKER, id);
  log::info("Back end: {}, threads: {}", pipeline->description(), pipeline->threads());
  log::info("Placement: {}", scheduler::describe_placement(resources));

  introduce(config.worker, *pipeline, member.hello());
  member.hello().set_setup_checksum(proto::checksum_of(setup));
  member.hello().set_menu_checksum(proto::checksum_of(menu));
  member.hello().set_keep_selected(menu.keep == Keep::kSelected);
  Worker worker(config, setup, member, make_pipeline, std::move(pipeline));
  member.take_part(worker);
  if (config.farm.service && drain_requests() == 0) {
    // This ends the process if that slice hangs.
    while (worker.is_busy()) std::this_thread::sleep_for(worker.work());
  } else if (worker.is_busy()) {
    // Another worker has done that slice, and this one may take long or hang.
    std::this_thread::sleep_for(kTick);
    std::fflush(nullptr);
    if (worker.is_busy()) std::_Exit(EXIT_SUCCESS);
  }
}

}  // namespace fles::farm
