#include "services/service/calibrator.hpp"

#include <thread>

#include "calib/aligner.hpp"
#include "io/flesnet/mapping.hpp"
#include "proto/components.hpp"
#include "proto/time.hpp"
#include "qa/alignment.hpp"
#include "qa/page.hpp"
#include "services/runtime/chunks.hpp"
#include "services/runtime/conditions.hpp"
#include "services/runtime/log.hpp"
#include "services/runtime/ticker.hpp"
#include "services/transport/caller.hpp"
#include "services/transport/connections.hpp"

namespace fles::farm {
namespace {

/// A slice stays with its builder only until its result is stored.
constexpr std::chrono::milliseconds kPauseBetweenSamples{10};

class Calibrator {
 public:
  explicit Calibrator(const Config& config)
      : config_(config),
        setup_(setup_of(config.input)),
        scheduler_(config),
        builders_(Socket::Intake::kBulk, config.access.bulk) {}

  void serve() {
    while (ask({})) {
      if (reply_.run_offer().has_calibration()) {
        calibrate(proto::CalibrationOrder(reply_.run_offer().calibration()));
      } else {
        std::this_thread::sleep_for(kTick);
      }
    }
  }

 private:
  /// False once the run, or its scheduler, has ended.
  bool ask(const proto::CalibrationQuery& query) {
    proto::Message message;
    *message.mutable_run_query()->mutable_calibration() = query;
    std::optional<proto::Message> reply;
    while (!(reply = scheduler_.ask(message))) {
    }
    reply_ = std::move(*reply);
    if (epoch_ == 0) epoch_ = reply_.epoch();
    return reply_.epoch() == epoch_ && reply_.run_offer().number() == config_.farm.run_number;
  }

  void calibrate(const proto::CalibrationOrder& order) {
    proto::CalibrationQuery query;
    query.set_round(order.round());
    try {
      const calib::AlignmentJob job = job_for(order);
      calib::check_size(job.setup, job.has_digis);
      calib::Recording recording;
      if (!gather(query, job, recording)) return;
      const calib::Calibration result = calib::align(job, recording);
      proto::CalibrationQuery::Proposal& proposal = *query.mutable_proposal();
      proposal.mutable_conditions()->set_setup(io::conditions_setup_text(result.setup));
      if (!result.mapping.equipment.empty())
        proposal.mutable_conditions()->set_mapping(io::flesnet::mapping_text(result.mapping));
      proposal.set_report(qa::to_page(qa::alignment_report(result, config_.output.folder), nullptr));
      proposal.set_score_before(result.before->score);
      proposal.set_score_after(result.after->score);
    } catch (const std::exception& error) {
      log::warning("The calibration has failed: {}", error.what());
      query.set_failure(error.what());
    }
    ask(query);
  }

  [[nodiscard]] calib::AlignmentJob job_for(const proto::CalibrationOrder& order) const {
    const proto::Opening& opening = order.opening();
    calib::AlignmentJob job{.setup = setup_,
                            .mapping = {},
                            .has_digis = opening.has_digi_halo_ns(),
                            .settings = config_.worker.settings,
                            .threads = config_.calibration.threads,
                            .report = [](const std::string& line) { log::info("{}", line); }};
    job.settings.window_ns = opening.windows().length_ns();
    if (!opening.mapping().empty()) job.mapping = io::flesnet::parse_mapping(opening.mapping(), "the run's mapping");
    if (!order.has_present()) return job;
    const io::Conditions present = decode(order.present());
    job.setup = io::setup_under(present, setup_);
    job.mapping = mapping_under(present, job.mapping);
    return job;
  }

  /// False if the round ends first.
  bool gather(const proto::CalibrationQuery& query, const calib::AlignmentJob& job, calib::Recording& recording) {
    log::info("Taking a sample of {} rows", config_.calibration.sample_rows);
    const WindowGrid grid = window_grid(job.setup, job.settings);
    std::uint64_t first_unseen = 0;
    for (std::uint64_t rows = 0; rows < config_.calibration.sample_rows;) {
      if (!ask(query) || reply_.run_offer().calibration().round() != query.round()) return false;
      const proto::CalibrationOrder& order = reply_.run_offer().calibration();
      if (!order.has_slice() || order.slice().number() < first_unseen) {
        std::this_thread::sleep_for(kPauseBetweenSamples);
        continue;
      }
      first_unseen = order.slice().number() + 1;
      const std::optional<Received> received = fetch(order);
      if (!received) continue;
      const proto::SliceHits& hits = received->message.slice_hits();
      proto::ComponentMemory memory;
      SliceInput slice = proto::read_components(hits.components(), received->payload.frames, memory);
      slice.core = proto::decode(hits.slice().core());
      slice.input_events = proto::decode(hits.slice().input_events());
      recording.append(chunk_of(slice, job.mapping, grid));
      rows += hits.slice().hits();
    }
    return true;
  }

  /// Nothing if the builder has released it meanwhile. A late answer to an earlier request serves as well.
  std::optional<Received> fetch(const proto::CalibrationOrder& order) {
    proto::Message request;
    request.set_run(reply_.run());
    request.set_epoch(reply_.epoch());
    request.set_ticket(scheduler_.ticket());
    *request.mutable_fetch()->mutable_slice() = order.slice();
    Socket& builder = builders_.to(order.builder(), order.builder_endpoint());
    builder.send(request);
    builder.wait(std::chrono::seconds(1));
    std::optional<Received> received = builder.receive();
    if (!received || !received->fault.empty() || !received->message.has_slice_hits()) return std::nullopt;
    // The sample must be in order of time.
    const std::uint64_t number = received->message.slice_hits().slice().number();
    if (last_taken_ && number <= *last_taken_) return std::nullopt;
    last_taken_ = number;
    return received;
  }

  const Config& config_;
  Setup setup_;
  Caller scheduler_;
  Connections builders_;
  proto::Message reply_;
  std::uint64_t epoch_ = 0;
  std::optional<std::uint64_t> last_taken_;
};

}  // namespace

void run_calibrator(const Config& config) {
  if (!config.farm.service) throw std::invalid_argument("a calibrator needs farm.service = true");
  Calibrator(config).serve();
}

}  // namespace fles::farm
