#include "services/monitor/site.hpp"

#include <prometheus/text_serializer.h>

#include "services/monitor/metrics.hpp"
#include "services/monitor/page.hpp"
#include "services/monitor/status_json.hpp"

namespace fles::farm {

/// A restarted scheduler has no totals until the stores are back. Counters that fell to zero meanwhile would make
/// Prometheus count the whole run twice. And between runs, the last one is worth a look.
bool Site::keeps_figures_at(const proto::Status& status) const {
  if (view_.status.run() == 0 || (status.run() != 0 && status.run() != view_.status.run())) return false;
  return status.state() == proto::Status::STATE_IDLE ||
         (status.state() == proto::Status::STATE_WAITING && !run_has_ended_);
}

void Site::post(const View& view) {
  const std::scoped_lock lock(mutex_);
  const proto::Status& status = view.status;
  view_.silent_seconds = view.silent_seconds;
  if (keeps_figures_at(status)) {
    view_.status.set_state(status.state());
    if (!status.failure().empty()) view_.status.set_failure(status.failure());
    *view_.status.mutable_daemons() = status.daemons();
    *view_.status.mutable_crews() = status.crews();
    return;
  }
  if (status.run() != view_.status.run()) {
    history_ = {};
    links_.Clear();
  }
  view_.status = status;
  run_has_ended_ = has_ended(status);
  history_.add(status);
  if (status.has_link_table()) links_ = status.link_table();
  occupancy_.add(status);
  view_.modules = occupancy_.modules();
  view_.reference_fits = occupancy_.reference_fits();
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
  if (path == "/links.json") return {200, "application/json", links_json(links_)};
  if (path == "/modules.json") return {200, "application/json", modules_json(view_)};
  if (path == "/metrics") {
    const auto metrics = metrics_of(view_);
    return {200, "text/plain; version=0.0.4", prometheus::TextSerializer().Serialize(metrics)};
  }
  if (path == "/healthz") {
    const std::string fault = fault_of(view_);
    return fault.empty() ? Response{200, "text/plain", "ok\n"} : Response{503, "text/plain", fault + "\n"};
  }
  return {404, "text/plain", "There are /, /metrics, /healthz, /status.json, /links.json and /modules.json.\n"};
}

}  // namespace fles::farm
