#include "services/service/daemon.hpp"

#include <malloc.h>

#include <csignal>
#include <thread>

#include "reco/reconstructor.hpp"
#include "services/runtime/log.hpp"
#include "services/runtime/run_failed.hpp"
#include "services/runtime/signals.hpp"
#include "services/runtime/ticker.hpp"
#include "services/service/run_files.hpp"
#include "services/service/temporary_folder.hpp"
#include "services/transport/caller.hpp"
#include "services/transport/roles.hpp"

namespace fles::farm {
namespace {

/// After a failure, the daemon tries again so much later if the run is still under way.
constexpr std::chrono::seconds kPauseAfterFailure{1};

bool should_leave() { return drain_requests() > 0 || input_should_end(); }

/// A daemon of a service between its runs.
class Standby {
 public:
  /// A run under one scheduler.
  struct Offer {
    std::uint64_t number = 0, epoch = 0, bytes = 0;
  };

  Standby(const Config& config, proto::Role role, std::uint32_t id) : scheduler_(config) {
    query_.mutable_run_query()->set_role(role);
    query_.mutable_run_query()->set_id(id);
  }

  /// Nothing if the daemon is to leave.
  [[nodiscard]] std::optional<Offer> wait_for_run(std::uint64_t finished_epoch) {
    for (; !should_leave(); std::this_thread::sleep_for(kTick)) {
      const std::optional<proto::Message> reply = ask(query_);
      if (reply && reply->run_offer().has_number() && reply->epoch() != finished_epoch)
        return Offer{reply->run_offer().number(), reply->epoch(), reply->run_offer().size()};
    }
    return std::nullopt;
  }

  /// False if the offer has ended meanwhile.
  [[nodiscard]] bool fetch(const Offer& offer, const std::filesystem::path& folder) {
    std::string packed;
    proto::Message query = query_;
    query.mutable_run_query()->set_number(offer.number);
    while (packed.size() < offer.bytes) {
      query.mutable_run_query()->set_offset(packed.size());
      const std::optional<proto::Message> reply = ask(query);
      if (should_leave() || (reply && reply->epoch() != offer.epoch)) return false;
      if (reply) packed += reply->run_offer().part();
    }
    unpack_files(packed, folder);
    return true;
  }

  void report(const Offer& offer, const std::string& failure) {
    proto::Message query = query_;
    query.set_epoch(offer.epoch);
    query.mutable_run_query()->set_failure(failure);
    static_cast<void>(ask(query));
  }

 private:
  std::optional<proto::Message> ask(const proto::Message& query) {
    std::optional<proto::Message> reply = scheduler_.ask(query);
    if (reply && reply->has_stop()) throw RunFailed(reply->stop().failure());
    return reply;
  }

  Caller scheduler_;
  proto::Message query_;
};

}  // namespace

void run_daemon(const Config& config, proto::Role role, std::optional<std::uint32_t> id,
                const std::function<void(const Config&)>& take_part) {
  if (!config.farm.service) return take_part(config);
  const std::string name = role == proto::ROLE_OBSERVER ? "calibrator" : name_of(role);
  log::open(id ? name_of(role, *id) : name, config.farm.log_level, config.farm.log_format);
  if (role == proto::ROLE_WORKER) {
    drain_on(SIGTERM);
    drain_on(SIGUSR1);
  }
  const bool needs_files = role != proto::ROLE_BUILDER && role != proto::ROLE_STORE;
  Standby standby(config, role, id.value_or(0));
  for (std::uint64_t finished_epoch = 0;;) {
    log::set_run(0);
    log::info("Waiting for a run of the scheduler at {}", config.scheduler.endpoint());
    const std::optional<Standby::Offer> offer = standby.wait_for_run(finished_epoch);
    if (!offer) return;
    try {
      if (!needs_files) {
        take_part(config_of_run(config, offer->number));
      } else if (const TemporaryFolder files; standby.fetch(*offer, files.path())) {
        take_part(config_of_run(config, offer->number, files.path()));
      }
      finished_epoch = offer->epoch;
    } catch (const BackendError& error) {
      standby.report(*offer, error.what());
      throw;
    } catch (const std::exception& error) {
      log::warning("Left run {}: {}", offer->number, error.what());
      standby.report(*offer, error.what());
      std::this_thread::sleep_for(kPauseAfterFailure);
    }
    ::malloc_trim(0);
  }
}

}  // namespace fles::farm
