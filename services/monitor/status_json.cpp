#include "services/monitor/status_json.hpp"

#include <nlohmann/json.hpp>

#include "reco/menu.hpp"
#include "services/monitor/detector_json.hpp"
#include "services/monitor/histogram.hpp"
#include "services/transport/roles.hpp"

namespace fles::farm {
namespace {

using Json = nlohmann::ordered_json;
using proto::Status;

constexpr int kFormatVersion = 1;

/// JSON has null for NaN.
Json spread_of(const proto::Histogram& histogram) {
  return {{"mean", mean(histogram)}, {"deviation", deviation(histogram)}};
}

Json totals_of(const Status& status) {
  return {{"events", status.events_done()},
          {"selected", status.events_selected()},
          {"tracks", status.tracks_done()},
          {"hits", status.hits_done()},
          {"input_bytes", input_bytes(status)},
          {"candidates", status.candidates_done()},
          {"events_flagged", status.events_flagged()},
          {"windows_flagged", status.windows_flagged()}};
}

Json rates_of(const History& history) {
  Json json;
  const auto rates = history.rates();
  for (std::size_t i = 0; i < rates.size(); ++i) json[std::string(History::kNames[i])] = rates[i];
  return json;
}

Json ledger_json(const Status& status) {
  Json json{{"done", 0U}, {"dropped", 0U}, {"failed", 0U}, {"reasons", Json::object()}};
  for (const LedgerRow& row : ledger_of(status)) {
    Json& total = json[std::string(row.outcome)];
    total = total.get<std::uint64_t>() + row.slices;
    if (!row.reason.empty()) json["reasons"][std::string(row.reason)] = row.slices;
  }
  json["retried"] = status.slices_retried();
  json["incomplete"] = status.slices_incomplete();
  json["live_seconds"] = status.times().live_seconds();
  json["lost_seconds"] = status.times().lost_seconds();
  json["incomplete_seconds"] = status.times().incomplete_seconds();
  json["live_beam_fraction"] = live_beam_fraction(status);
  json["lost_seconds_by_reason"] = lost_seconds_of(status);
  json["incomplete_seconds_by_link"] = incomplete_seconds_of(status);
  json["losses"] = loss_counts_of(status);
  return json;
}

Json flow_of(const Status& status) {
  Json json{{"open", status.slices_open()}};
  for (const Queue& queue : queues_of(status)) json["queues"][std::string(queue.name)] = queue.slices;
  json["backlog_hits"] = status.backlog_hits();
  json["latency_seconds"] = spread_of(status.latency());
  return json;
}

Json daemon_json(const Status::Daemon& daemon) {
  const proto::Report& report = daemon.report();
  Json json{{"role", name_of(report.role())},    {"id", report.id()},
            {"state", state_of(daemon)},         {"silent_seconds", daemon.silent_seconds()},
            {"slices", report.slices()},         {"hits", report.hits()},
            {"sent_bytes", report.bytes_sent()}, {"busy_seconds", report.busy_seconds()}};
  if (daemon.has_credit()) {
    const Status::Credit& credit = daemon.credit();
    json["credit"] = {{"slots", credit.slots()},
                      {"slots_used", credit.slots_used()},
                      {"bytes", credit.bytes()},
                      {"bytes_used", credit.bytes_used()}};
  }
  if (report.role() == proto::ROLE_SOURCE) json["input_silent_seconds"] = report.input_silent_seconds();
  if (report.has_disk_free_bytes()) {
    json["disk_free_bytes"] = report.disk_free_bytes();
    json["disk_is_low"] = report.disk_is_low();
  }
  if (report.role() == proto::ROLE_WORKER) {
    json["backend"] = daemon.engine().backend();
    json["description"] = daemon.engine().description();
    json["threads"] = daemon.engine().threads();
  }
  return json;
}

Json quality_of(const Status& status) {
  const proto::Quality& quality = status.quality();
  Json stations = Json::array();
  for (int station = 0; station < status.stations_masked_size(); ++station) {
    stations.push_back(
        {{"hits", count_at(quality.hits_by_station(), station)}, {"masked", status.stations_masked(station)}});
  }
  return {{"stations", stations},
          {"alignment", alignment_of(status).text()},
          {"tracks_per_event", spread_of(quality.tracks_per_event())},
          {"track_chi2_per_ndf", spread_of(quality.track_chi2_per_ndf())},
          {"vertex_x_cm", spread_of(quality.vertex_x())},
          {"vertex_y_cm", spread_of(quality.vertex_y())},
          {"vertex_z_cm", spread_of(quality.vertex_z())}};
}

Json channel_json(const Status::Channel& channel, const proto::Histogram& masses) {
  std::vector<std::uint64_t> counts;
  for (std::size_t bin = 1; bin <= kMassBins; ++bin) counts.push_back(count_in(masses, bin));
  return {{"name", channel.name()},
          {"pdg", channel.pdg()},
          {"mass_gev", channel.mass()},
          {"candidates", entries(masses)},
          {"least_gev", channel.least_mass()},
          {"most_gev", channel.most_mass()},
          {"counts", counts}};
}

Json user_histograms_json(const Status& status) {
  Json all = Json::array();
  for (int h = 0; h < status.user_histograms_size(); ++h) {
    const proto::Legend::Analysis::Histogram& binning = status.user_histograms(h);
    const proto::Histogram& filled =
        h < status.quality().user_size() ? status.quality().user(h) : proto::Histogram::default_instance();
    std::vector<std::uint64_t> counts;
    for (int bin = 1; bin <= std::min(binning.bins(), AnalysisSettings::kMostBins); ++bin)
      counts.push_back(count_in(filled, bin));
    all.push_back({{"name", binning.name()},
                   {"min", binning.min()},
                   {"max", binning.max()},
                   {"entries", entries(filled)},
                   {"counts", counts}});
  }
  return all;
}

/// In ASCII alone, so that a peer's words cannot steer a terminal.
std::string text_of(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace); }

}  // namespace

std::string status_json(const View& view, const History& history) {
  const Status& status = view.status;
  Json json{{"format_version", kFormatVersion},
            {"run", run_of(status)},
            {"run_number", status.has_run_number() ? Json(status.run_number()) : Json()},
            {"state", state_of(status)},
            {"run_seconds", status.run_seconds()},
            {"silent_seconds", view.silent_seconds},
            {"healthy", fault_of(view).empty()},
            {"notices", notices_of(view)},
            {"totals", totals_of(status)},
            {"rates", rates_of(history)},
            {"ledger", ledger_json(status)},
            {"slices", flow_of(status)},
            {"quality", quality_of(status)},
            {"links", link_summary(status.links())},
            {"modules", module_summary(view)},
            {"daemons", Json::array()},
            {"lines", Json::array()},
            {"channels", Json::array()},
            {"histograms", user_histograms_json(status)}};
  for (const Status::Daemon& daemon : status.daemons()) json["daemons"].push_back(daemon_json(daemon));
  for (const Status::Line& line : status.lines()) {
    json["lines"].push_back({{"name", line.name()},
                             {"available", !line.unavailable()},
                             {"seen", line.seen()},
                             {"accepted", line.accepted()}});
  }
  for (int channel = 0; channel < status.channels_size(); ++channel) {
    json["channels"].push_back(channel_json(status.channels(channel), masses_of(status.quality(), channel)));
  }
  return text_of(json);
}

std::string links_json(const proto::LinkTable& table) { return text_of(link_columns(table)); }

std::string modules_json(const View& view) { return text_of(module_columns(view)); }

std::string history_json(const History& history) {
  std::vector<double> seconds;
  for (const History::Sample& sample : history.samples()) seconds.push_back(sample.seconds);
  Json json{{"seconds", seconds}};
  for (std::size_t i = 0; i < History::kNames.size(); ++i) {
    std::vector<std::uint64_t> totals;
    for (const History::Sample& sample : history.samples()) totals.push_back(sample.totals[i]);
    json[std::string(History::kNames[i])] = totals;
  }
  return text_of(json);
}

}  // namespace fles::farm
