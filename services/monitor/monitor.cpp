#include "services/monitor/monitor.hpp"

#include <thread>

#include "services/monitor/occupancy_reference.hpp"
#include "services/monitor/site.hpp"
#include "services/runtime/log.hpp"
#include "services/runtime/run_failed.hpp"
#include "services/transport/observer.hpp"

namespace fles::farm {

void run_monitor(const Config& config) {
  log::open("monitor", config.farm.log_level, config.farm.log_format);
  Site site(config.monitor.reference ? std::optional(read_reference(*config.monitor.reference)) : std::nullopt);
  const WebServer server(
      config.monitor.host, config.monitor.port, [&](std::string_view path) { return site.get(path); },
      config.monitor.names);
  const std::string metrics_url = server.url() + "metrics";
  log::info("Serving {}", metrics_url);
  log::info("The live page is at {}", server.url());

  Observer observer(config, metrics_url);
  while (config.farm.service || !has_ended(observer.status())) {
    observer.update(kTick);
    if (const std::string refusal = observer.refusal(); !refusal.empty() && !observer.has_status()) {
      throw RunFailed(refusal);
    }
    if (!config.farm.service && observer.lost_scheduler()) {
      throw std::runtime_error(fmt::format("the scheduler has been silent for {} s", config.farm.give_up_s));
    }
    if (observer.status().run() != 0) log::set_run(observer.status().run());
    View view{observer.status(), observer.silent_seconds()};
    // Only after a single run is the scheduler's silence no fault.
    if (has_ended(view.status) && view.silent_seconds >= kSilentSeconds)
      view.status.set_state(proto::Status::STATE_IDLE);
    site.post(view);
  }
  log::info("The run has ended; serving its last figures for {} s", config.monitor.linger_s);
  std::this_thread::sleep_for(std::chrono::seconds(config.monitor.linger_s));
}

}  // namespace fles::farm
