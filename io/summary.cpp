#include "io/summary.hpp"

#include <nlohmann/json.hpp>

namespace fles::io {
namespace {

using Json = nlohmann::ordered_json;

Json lines_of(const SelectionCounts& counts, const Legend& legend) {
  Json lines = Json::object();
  for (std::size_t bit = 0; bit < legend.lines.size(); ++bit) {
    lines[legend.lines[bit].name] = {{"bit", bit},
                                     {"prescale", legend.lines[bit].prescale},
                                     {"seen", counts.lines.at(bit).seen},
                                     {"accepted", counts.lines.at(bit).accepted}};
  }
  return lines;
}

Json cut_flows_of(const SelectionCounts& counts, const Legend& legend) {
  Json flows = Json::object();
  for (std::size_t channel = 0; channel < legend.channels.size(); ++channel) {
    const auto& [name, steps] = legend.channels[channel];
    Json& flow = flows[name] = Json::object();
    for (std::size_t step = 0; step < steps.size(); ++step) flow[steps[step]] = counts.cut_flows.at(channel).at(step);
  }
  return flows;
}

}  // namespace

std::string summary_json(const Totals& totals, const Legend& legend, const RunReport& report) {
  Json summary{{"format_version", kResultFormatVersion},
               {"program_version", FLES_VERSION},
               {"tracking_seconds", report.sorting_seconds + totals.tracking_seconds},
               {"selection_seconds", totals.selection_seconds},
               {"backend", report.backend},
               {"backend_description", report.backend_description},
               {"threads", report.threads},
               {"finder", report.finder},
               {"finder_description", report.finder_description}};
  for (const auto& [key, value] : report.more) {
    summary[key] = std::visit([](const auto& held) { return Json(held); }, value);
  }
  summary.update(Json{{"slices", totals.slices},
                      {"windows", totals.windows},
                      {"windows_flagged", totals.windows_flagged},
                      {"hits", totals.hits},
                      {"hits_masked", totals.hits_masked},
                      {"keep", name_of(legend.keep)},
                      {"tracks", totals.found.tracks},
                      {"tracks_stored", totals.tracks_stored},
                      {"events", totals.found.events},
                      {"events_selected", totals.found.events_selected},
                      {"events_flagged", totals.found.events_flagged},
                      {"events_stored", totals.events_stored},
                      {"candidates", totals.candidates},
                      {"candidates_stored", totals.candidates_stored},
                      {"lines", lines_of(totals.found, legend)},
                      {"cut_flows", cut_flows_of(totals.found, legend)}});
  return summary.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace fles::io
