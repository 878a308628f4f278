#include "services/worker/worker.hpp"

#include <tbb/concurrent_queue.h>

#include <functional>
#include <future>
#include <memory>
#include <vector>

#include "proto/checksums.hpp"
#include "proto/frames.hpp"
#include "proto/result.hpp"
#include "proto/time.hpp"
#include "reco/ckf/limits.hpp"
#include "services/processor/processor.hpp"
#include "services/transport/log.hpp"
#include "services/transport/member.hpp"

namespace fles::farm {
namespace {

struct Job {
  proto::SliceHits header;
  Digis digis;
  Hits hits;
  std::shared_ptr<proto::SliceOutput> output;  ///< Shared with ZeroMQ until it is sent.
};

/// A thread that works on jobs in the order in which they come.
class Stage {
 public:
  explicit Stage(std::function<void(std::unique_ptr<Job>)> work)
      : thread_(std::async(std::launch::async, [this, work = std::move(work)] {
          std::unique_ptr<Job> job;
          for (jobs_.pop(job); job; jobs_.pop(job)) work(std::move(job));
        })) {}
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  ~Stage() { jobs_.push(nullptr); }

  void push(std::unique_ptr<Job> job) { jobs_.push(std::move(job)); }

  /// The thread ends early only by throwing, and this passes that on.
  void check() {
    if (thread_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) thread_.get();
  }

 private:
  tbb::concurrent_bounded_queue<std::unique_ptr<Job>> jobs_;
  std::future<void> thread_;  ///< Last, so that it ends before its queue.
};

class Worker {
 public:
  Worker(Member& member, Processor& processor)
      : member_(member),
        processor_(processor),
        builders_(connect_all(member.start().builders(), Socket::Intake::kBulk)),
        stores_(connect_all(member.start().stores(), Socket::Intake::kControl)),
        selection_([this](std::unique_ptr<Job> job) { select(std::move(job)); }),
        tracking_([this](std::unique_ptr<Job> job) { track(std::move(job)); }) {}

  void serve() {
    while (member_.running()) {
      if (const auto received = member_.receive(builders_, Member::Wait::kUpToATick)) handle(*received);
      tracking_.check();
      selection_.check();
    }
  }

 private:
  void handle(const Received& received) {
    const proto::Message& message = received.message;
    if (message.has_process() && message.process().builder() < builders_.size()) {
      fetch(message.process());
    } else if (message.has_slice_hits()) {
      enqueue(message.slice_hits(), received.payload);
    } else {
      member_.refuse("it is not meant for a worker");
    }
  }

  void fetch(const proto::Process& order) {
    proto::Message message = member_.message();
    *message.mutable_fetch()->mutable_slice() = order.slice();
    message.mutable_fetch()->set_attempt(order.attempt());
    builders_[order.builder()].send(message);
  }

  void enqueue(const proto::SliceHits& header, const Payload& payload) {
    std::unique_ptr<Job> job;
    if (!spare_jobs_.try_pop(job)) job = std::make_unique<Job>();
    job->header = header;
    if (member_.carries_digis()) {
      proto::Columns<Digis>::read(payload.frames, job->digis);
    } else {
      proto::Columns<Hits>::read(payload.frames, job->hits);
    }
    tracking_.push(std::move(job));
  }

  void track(std::unique_ptr<Job> job) {
    const proto::Slice& slice = job->header.slice();
    job->output = std::make_shared<proto::SliceOutput>();
    proto::SliceOutput& output = *job->output;
    if (member_.carries_digis()) {
      processor_.track(job->digis, proto::decode(slice.core()), job->hits, output);
    } else {
      processor_.track(job->hits, proto::decode(slice.core()), output);
    }
    const std::uint64_t rows = output.from_digis ? output.from_digis->counts.digis : output.tracks.hits;
    if (rows != slice.hits()) {
      throw std::runtime_error(fmt::format("slice {} has reached worker {} with {} of the {} rows that were announced",
                                           slice.number(), member_.id(), rows, slice.hits()));
    }
    selection_.push(std::move(job));
  }

  void select(std::unique_ptr<Job> job) {
    if (member_.carries_digis()) {
      processor_.select(job->digis, job->hits, *job->output);
    } else {
      processor_.select(job->hits, *job->output);
    }
    const proto::SliceHits header = job->header;
    const std::shared_ptr<const proto::SliceOutput> output = std::move(job->output);
    // Ahead of the result, which brings the next slice.
    spare_jobs_.push(std::move(job));
    send(header, output);
  }

  void send(const proto::SliceHits& order, const std::shared_ptr<const proto::SliceOutput>& output) {
    const proto::Slice& slice = order.slice();
    proto::Message message = member_.message();
    proto::SliceResult& header = *message.mutable_result();
    *header.mutable_slice() = slice;
    header.set_attempt(order.attempt());
    header.set_worker(member_.id());
    const Payload payload{proto::write_result(*output, header), output};

    // Counted first, because the last result ends the run.
    const SelectionCounts& counts = output->events.counts;
    Figures& figures = member_.figures();
    ++figures.slices;
    figures.hits += output->tracks.hits;
    figures.tracks += counts.tracks;
    figures.bytes_sent += payload.bytes();
    figures.busy_seconds += output->tracking_seconds + output->selection_seconds;
    if (output->from_digis) figures.busy_seconds += output->from_digis->seconds;
    stores_[slice.number() % stores_.size()].send(message, payload);
    log::debug("Slice {}: {} hits, {} tracks in {:.6f} s, {} events in {:.6f} s", slice.number(), output->tracks.hits,
               counts.tracks, output->tracking_seconds, counts.events, output->selection_seconds);
  }

  Member& member_;
  Processor& processor_;
  std::vector<Socket> builders_;
  std::vector<Socket> stores_;                              ///< Only the selection's thread uses them.
  tbb::concurrent_queue<std::unique_ptr<Job>> spare_jobs_;  ///< Their columns' pages are mapped already.
  // Last, so that each thread ends before its data and before the stage that it feeds.
  Stage selection_;
  Stage tracking_;
};

}  // namespace

void run_worker(const Config& config, std::uint32_t id) {
  const Setup setup = setup_of(config.input);
  const Menu menu = io::read_menu(config.selection).menu;
  Processor processor(setup, menu, config.worker.settings, config.worker.resources);
  const Reconstructor& reconstructor = processor.reconstructor();
  Member member(config, proto::ROLE_WORKER, id);
  log::info("Back end: {}, threads: {}", reconstructor.description(), reconstructor.threads());

  proto::Hello& hello = member.hello();
  hello.set_slots(config.worker.room.slots);
  hello.set_bytes(config.worker.room.bytes());
  hello.set_preferred_hits(reconstructor.preferred_hits());
  *hello.mutable_windows() = proto::encode(reconstructor.windows());
  hello.set_setup_checksum(proto::checksum_of(setup));
  hello.set_menu_checksum(proto::checksum_of(menu));
  hello.set_keep_selected(menu.keep == Keep::kSelected);
  hello.mutable_engine()->set_backend(std::string(name_of(reconstructor.backend())));
  hello.mutable_engine()->set_description(reconstructor.description());
  hello.mutable_engine()->set_threads(static_cast<std::uint32_t>(reconstructor.threads()));
  hello.mutable_engine()->set_finder(std::string(name_of(config.worker.settings.method)));
  hello.mutable_engine()->set_finder_description(describe_finder(config.worker.settings));
  member.take_part([&] {
    if (member.carries_digis()) processor.expect_digis();
    Worker(member, processor).serve();
  });
}

}  // namespace fles::farm
