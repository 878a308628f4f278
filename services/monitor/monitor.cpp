#include "services/monitor/monitor.hpp"

#include <prometheus/collectable.h>
#include <prometheus/exposer.h>

#include <memory>
#include <mutex>
#include <thread>

#include "services/monitor/metrics.hpp"
#include "services/transport/log.hpp"
#include "services/transport/observer.hpp"

namespace fles::farm {
namespace {

/// Hands the latest status to the web server's threads.
class Board : public prometheus::Collectable {
 public:
  void post(const proto::Status& status) {
    const std::scoped_lock lock(mutex_);
    status_ = status;
  }

  std::vector<prometheus::MetricFamily> Collect() const override {
    const std::scoped_lock lock(mutex_);
    return metrics_of(status_);
  }

 private:
  mutable std::mutex mutex_;
  proto::Status status_;
};

prometheus::Exposer open_server(const Config::Monitor& monitor) {
  const std::string address = fmt::format("{}:{}", monitor.host, monitor.port);
  try {
    return prometheus::Exposer(address);
  } catch (const std::exception&) {
    // The web server does not pass the system's reason on.
    throw std::runtime_error("cannot serve metrics on " + address + ": the port is taken, or the host is not this one");
  }
}

}  // namespace

void run_monitor(const Config& config) {
  log::open("monitor", config.farm.log_level);
  const auto board = std::make_shared<Board>();
  prometheus::Exposer server = open_server(config.monitor);
  server.RegisterCollectable(board);
  const std::string url = fmt::format("http://{}:{}/metrics", config.monitor.host, server.GetListeningPorts().at(0));
  log::info("Serving {}", url);

  Observer observer(config, url);
  while (!observer.run_ended()) {
    observer.update(kTick);
    if (observer.lost_scheduler()) {
      throw std::runtime_error(fmt::format("the scheduler has been silent for {} s", config.farm.give_up_s));
    }
    board->post(observer.status());
  }
  log::info("The run has ended; serving its last figures for {} s", config.monitor.linger_s);
  std::this_thread::sleep_for(std::chrono::seconds(config.monitor.linger_s));
}

}  // namespace fles::farm
