#include "services/worker/worker.hpp"

#include <tbb/concurrent_queue.h>

#include <future>
#include <memory>
#include <vector>

#include "io/result_writer.hpp"
#include "io/setup_file.hpp"
#include "proto/frames.hpp"
#include "proto/setup_checksum.hpp"
#include "proto/time.hpp"
#include "reco/ckf/limits.hpp"
#include "reco/reconstructor.hpp"
#include "services/transport/log.hpp"
#include "services/transport/member.hpp"

namespace fles::farm {
namespace {

struct Job {
  proto::SliceHits header;
  Hits hits;
};

struct Result {
  Tracks tracks;
  Hits flagged_hits;
};

class Worker {
 public:
  Worker(Member& member, Reconstructor& reconstructor)
      : member_(member),
        reconstructor_(reconstructor),
        builders_(connect_all(member.start().builders(), Socket::Intake::kBulk)),
        computing_(std::async(std::launch::async, [this] { compute(); })) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { jobs_.push(nullptr); }

  void serve() {
    while (member_.running()) {
      if (const auto received = member_.receive(builders_, Member::Wait::kUpToATick)) handle(*received);
      // The computing thread ends early only by throwing.
      if (computing_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) computing_.get();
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
    proto::read_hits(payload.frames, job->hits);
    jobs_.push(std::move(job));
  }

  /// The computing thread. It ends at a null job.
  void compute() {
    std::vector<Socket> stores = connect_all(member_.start().stores(), Socket::Intake::kControl);
    std::unique_ptr<Job> job;
    for (jobs_.pop(job); job; jobs_.pop(job)) {
      process(*job, stores[job->header.slice().number() % stores.size()]);
      spare_jobs_.push(std::move(job));
    }
  }

  void process(const Job& job, Socket& store) {
    const proto::Slice& slice = job.header.slice();
    const auto result = std::make_shared<Result>();
    const Tracks& tracks = result->tracks;
    const Stopwatch watch;
    reconstructor_.run(job.hits, proto::decode(slice.core()), result->tracks);
    const double seconds = watch.seconds();
    if (tracks.hits != slice.hits()) {
      throw std::runtime_error(fmt::format("slice {} has reached worker {} with {} of the {} hits that were announced",
                                           slice.number(), member_.id(), tracks.hits, slice.hits()));
    }
    result->flagged_hits = io::flagged_hits(job.hits, tracks, reconstructor_.windows());

    proto::Message message = member_.message();
    proto::SliceResult& header = *message.mutable_result();
    *header.mutable_slice() = slice;
    header.set_attempt(job.header.attempt());
    header.set_worker(member_.id());
    header.set_windows(tracks.windows);
    header.set_hits_masked(tracks.hits_masked);
    header.set_tracking_seconds(seconds);
    const Payload payload{proto::result_frames(tracks, result->flagged_hits), result};

    // Counted first, because the last result ends the run.
    Figures& figures = member_.figures();
    ++figures.slices;
    figures.hits += tracks.hits;
    figures.tracks += tracks.tracks.size();
    figures.bytes_sent += payload.bytes();
    figures.busy_seconds += seconds;
    store.send(message, payload);
    log::debug("Slice {}: {} hits, {} tracks, {:.6f} s", slice.number(), tracks.hits, tracks.tracks.size(), seconds);
  }

  Member& member_;
  Reconstructor& reconstructor_;
  std::vector<Socket> builders_;
  tbb::concurrent_bounded_queue<std::unique_ptr<Job>> jobs_;
  tbb::concurrent_queue<std::unique_ptr<Job>> spare_jobs_;  ///< Their columns' pages are mapped already.
  std::future<void> computing_;                             ///< Last, so that the thread ends before its data.
};

}  // namespace

void run_worker(const Config& config, std::uint32_t id) {
  const Setup setup = io::read_setup(config.input.setup);
  Reconstructor reconstructor(setup, config.worker.settings, config.worker.resources);
  Member member(config, proto::ROLE_WORKER, id);
  log::info("Back end: {}, threads: {}", reconstructor.description(), reconstructor.threads());

  proto::Hello& hello = member.hello();
  hello.set_slots(config.worker.room.slots);
  hello.set_bytes(config.worker.room.bytes());
  hello.set_preferred_hits(reconstructor.preferred_hits());
  *hello.mutable_windows() = proto::encode(reconstructor.windows());
  hello.set_setup_checksum(proto::checksum_of(setup));
  hello.mutable_engine()->set_backend(std::string(name_of(reconstructor.backend())));
  hello.mutable_engine()->set_description(reconstructor.description());
  hello.mutable_engine()->set_threads(static_cast<std::uint32_t>(reconstructor.threads()));
  hello.mutable_engine()->set_finder(std::string(name_of(config.worker.settings.method)));
  hello.mutable_engine()->set_finder_description(describe_finder(config.worker.settings));
  member.take_part([&] { Worker(member, reconstructor).serve(); });
}

}  // namespace fles::farm
