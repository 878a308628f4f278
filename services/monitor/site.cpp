#include "services/monitor/site.hpp"

#include <prometheus/text_serializer.h>

#include "services/monitor/metrics.hpp"
#include "services/monitor/page.hpp"
#include "services/monitor/status_json.hpp"

namespace fles::farm {

void Site::post(const View& view) {
  const std::scoped_lock lock(mutex_);
  if (view.status.state() == proto::Status::STATE_WAITING && view_.status.run() != 0) {
    // A restarted scheduler has no totals until the stores are back. Counters that fell to zero meanwhile would make
    // Prometheus count the whole run twice.
    view_.silent_seconds = view.silent_seconds;
    view_.status.set_state(proto::Status::STATE_WAITING);
    *view_.status.mutable_daemons() = view.status.daemons();
    *view_.status.mutable_crews() = view.status.crews();
  } else {
    view_ = view;
  }
  history_.add(view.status);
}

Response Site::get(std::string_view path) const {
  if (path == "/") return {200, "text/html", std::string(page::html())};
  if (path == "/page.css") return {200, "text/css", std::string(page::style())};
  if (path == "/d3.js") return {200, "text/javascript", std::string(page::chart_library())};
  if (path == "/page.js") return {200, "text/javascript", std::string(page::script())};
  if (path == "/icon.svg") return {200, "image/svg+xml", std::string(page::icon())};

  const std::scoped_lock lock(mutex_);
  if (path == "/status.json") return {200, "application/json", status_json(view_, history_)};
  if (path == "/history.json") return {200, "application/json", history_json(history_)};
  if (path == "/metrics") {
    const auto metrics = metrics_of(view_.status, view_.silent_seconds);
    return {200, "text/plain; version=0.0.4", prometheus::TextSerializer().Serialize(metrics)};
  }
  if (path == "/healthz") {
    const std::string fault = fault_of(view_);
    return fault.empty() ? Response{200, "text/plain", "ok\n"} : Response{503, "text/plain", fault + "\n"};
  }
  return {404, "text/plain", "There are /, /metrics, /healthz and /status.json.\n"};
}

}  // namespace fles::farm
