#include "io/results/summary.hpp"
#include "reco/data/quality.hpp"

#include <iomanip>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>
#include <stdexcept>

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

/// In order of name, however they have come here.
std::map<std::string, std::uint64_t> by_name(const Losses& losses) { return {losses.begin(), losses.end()}; }

Losses losses_of(const DigiCounts& counts) {
  return {{"digis_unknown", counts.unknown},
          {"digis_hot", counts.hot},
          {"digis_repeated", counts.repeated},
          {"hits_dropped", counts.hits_dropped}};
}

/// With those that only unpacking finds.
std::map<std::string, std::uint64_t> input_losses(const Totals& totals, const RunReport& report) {
  auto all = by_name(report.losses);
  const DigiCounts counts = totals.digis.value_or(DigiCounts{});
  for (const auto& [name, count] : Losses{{"digis_unconnected", counts.unconnected},
                                          {"digis_suppressed", counts.suppressed},
                                          {"digis_after_missed_event", counts.after_missed_event}}) {
    if (count > 0) all[name] += count;
  }
  return all;
}

/// As text, because many readers of JSON keep only 53 bits.
std::string hexadecimal(std::uint64_t checksum) {
  std::ostringstream text;
  text << std::hex << std::setfill('0') << std::setw(16) << checksum;
  return text.str();
}

Json json_of(const Provenance& provenance) {
  Json inputs = Json::array();
  for (const auto& [name, bytes, checksum] : provenance.inputs) {
    inputs.push_back({{"name", name}, {"bytes", bytes}, {"checksum", hexadecimal(checksum)}});
  }
  return {{"program_version", provenance.program_version},
          {"setup_checksum", hexadecimal(provenance.setup_checksum)},
          {"field_checksum", hexadecimal(provenance.field_checksum)},
          {"inputs", inputs},
          {"configuration", provenance.configuration}};
}

Json json_of(const LedgerTotals& ledger) {
  return {{"slices_done", ledger.done},
          {"slices_dropped", ledger.dropped},
          {"slices_failed", ledger.failed},
          {"slices_retried", ledger.retried},
          {"slices_incomplete", ledger.incomplete},
          {"live_time_ns", ledger.live_ns},
          {"dead_time_ns", ledger.dead_ns},
          {"incomplete_time_ns", ledger.incomplete_ns},
          {"live_fraction", ledger.live_fraction()}};
}

}  // namespace

std::string describe_losses(const Totals& totals, const RunReport& report) {
  auto all = input_losses(totals, report);
  if (totals.digis) all.merge(by_name(losses_of(*totals.digis)));
  std::string text;
  for (const auto& [name, count] : all) {
    if (count > 0) text += (text.empty() ? "" : ", ") + name + ' ' + std::to_string(count);
  }
  return text;
}

void check_input_was_whole(const std::string& input_fault) {
  if (!input_fault.empty()) throw std::runtime_error(input_fault + "; what came before that has been written");
}

void check_hits_made_tracks(const Totals& totals) {
  const std::uint64_t tracks = totals.digis ? totals.long_tracks : totals.found.tracks;
  if (!lacks_tracks(totals.collision_hits, tracks)) return;
  const std::string causes = totals.digis
                                 ? "the sensors' places, axes and strip_numbering, the strip angles, the mapping's "
                                   "channel_map, sides and time offsets, and the field"
                                 : "the hits' units and axes, the stations' and the target's places, and the field";
  throw std::runtime_error("collisions have left " + std::to_string(totals.collision_hits) + " hits but only " +
                           std::to_string(tracks) + (totals.digis ? " long" : "") +
                           " tracks, so the setup does not fit the data; check " + causes +
                           "; the result has been written");
}

std::string summary_json(const Totals& totals, const Legend& legend, const RunReport& report) {
  Json summary{{"format_version", kResultFormatVersion},
               {"program_version", FLES_VERSION},
               {"input", totals.digis ? "digis" : "hits"},
               {"hit_finding_seconds", totals.hit_finding_seconds},
               {"tracking_seconds", report.sorting_seconds + totals.tracking_seconds},
               {"identification_seconds", totals.identification_seconds},
               {"selection_seconds", totals.selection_seconds},
               {"backend", report.backend},
               {"backend_description", report.backend_description},
               {"threads", report.threads},
               {"finder", report.finder},
               {"finder_description", report.finder_description}};
  for (const auto& [key, value] : report.more) {
    summary[key] = std::visit([](const auto& held) { return Json(held); }, value);
  }
  if (!report.provenance.setup.empty()) summary["provenance"] = json_of(report.provenance);
  summary.update(json_of(totals.ledger));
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
  if (totals.collision_hits > 0)
    summary.update(Json{{"collision_hits", totals.collision_hits}, {"long_tracks", totals.long_tracks}});
  if (totals.digis) {
    summary["digis"] = totals.digis->digis;
    summary["digis_masked"] = totals.digis->masked;
    for (const auto& [name, count] : losses_of(*totals.digis)) summary[name] = count;
    summary["losses"] = input_losses(totals, report);
  }
  if (!report.input_fault.empty()) summary["input_fault"] = report.input_fault;
  return summary.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace fles::io
