#include "io/results/summary.hpp"

#include <chrono>
#include <cmath>
#include <fstream>
#include <iomanip>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>
#include <stdexcept>

#include "io/files/file_error.hpp"
#include "io/results/result_folder.hpp"
#include "io/results/result_rows.hpp"

namespace fles::io {
namespace {

using Json = nlohmann::ordered_json;

Json lines_of(const Totals& totals, const Legend& legend) {
  const SelectionCounts& counts = totals.found;
  Json lines = Json::object();
  for (std::size_t bit = 0; bit < legend.lines.size(); ++bit) {
    lines[legend.lines[bit].name] = {{"bit", bit},
                                     {"prescale", legend.lines[bit].prescale},
                                     {"seen", counts.lines.at(bit).seen},
                                     {"accepted", counts.lines.at(bit).accepted}};
    if ((totals.unavailable_lines >> bit & 1U) != 0) lines[legend.lines[bit].name]["available"] = false;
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

/// With those that only unpacking finds. The counts of an input that was read to its end may include a few behind
/// its last slice.
std::map<std::string, std::uint64_t> input_losses(const Totals& totals, const RunReport& report) {
  auto all = by_name(report.losses);
  for (const auto& [name, count] : totals.ledger.beam.counts) all[name] = std::max(all[name], count);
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
  Json json{{"program_version", provenance.program_version},
            {"setup_checksum", hexadecimal(provenance.setup_checksum)},
            {"field_checksum", hexadecimal(provenance.field_checksum)},
            {"inputs", inputs},
            {"configuration", provenance.configuration}};
  for (std::size_t index = 0; index < provenance.conditions.size(); ++index) {
    const Conditions& each = provenance.conditions[index];
    const std::int64_t next_ns =
        index + 1 < provenance.conditions.size() ? provenance.conditions[index + 1].valid.begin_ns : kMaxTimeNs;
    Json& entry = json["conditions"].emplace_back(Json{{"name", each.name}});
    if (each.valid.begin_ns > -kMaxTimeNs) entry["from_ns"] = each.valid.begin_ns;
    if (const std::int64_t ns = std::min(each.valid.end_ns, next_ns); ns < kMaxTimeNs) entry["until_ns"] = ns;
  }
  return json;
}

Json json_of(const LedgerTotals& ledger) {
  const BeamAccount& beam = ledger.beam;
  Json by_link = Json::object();
  for (const auto& [link, ns] : beam.incomplete_ns_by_link) by_link[name_of_link(link)] = ns;
  return {{"slices_done", ledger.done},
          {"slices_dropped", ledger.dropped},
          {"slices_failed", ledger.failed},
          {"slices_retried", ledger.retried},
          {"slices_incomplete", ledger.incomplete},
          {"live_time_ns", beam.live_ns},
          {"dead_time_ns", beam.dead_ns},
          {"incomplete_time_ns", beam.incomplete_ns},
          {"live_fraction", beam.live_fraction()},
          {"live_beam_fraction", beam.live_beam_fraction()},
          {"lost_time_ns_by_reason", beam.lost_ns_by_reason},
          {"incomplete_time_ns_by_link", by_link}};
}

Json read_summary(const std::filesystem::path& path) {
  std::ifstream file(path);
  Json summary = Json::parse(file, nullptr, false);
  if (!summary.is_object()) throw FileError(path, "this is not the summary of a result");
  return summary;
}

}  // namespace

void Totals::add(const SliceOutput& slice) {
  unavailable_lines = slice.unavailable_lines & (slices == 0 ? ~std::uint64_t{0} : unavailable_lines);
  ++slices;
  windows += slice.tracks.windows;
  windows_flagged += slice.tracks.flagged.size();
  hits += slice.tracks.hits;
  long_tracks += slice.quality.long_tracks;
  collision_hits += slice.quality.collision_hits;
  hits_masked += slice.tracks.hits_masked;
  quality += Quality{.user = slice.quality.user};
  found += slice.events.counts;
  candidates += slice.decays_found;
  tracks_stored += slice.tracks.tracks.size();
  events_stored += slice.events.events.size();
  candidates_stored += slice.events.decays.size();
  tracking_seconds += slice.tracking_seconds;
  selection_seconds += slice.selection_seconds;
  identification_seconds += slice.identification_seconds;
  if (!slice.from_digis) return;
  digis.value() += slice.from_digis->counts;
  hit_finding_seconds += slice.from_digis->seconds;
}

std::string original_summary_of(const std::filesystem::path& folder) {
  const Json summary = read_summary(folder / result_file::kSummary);
  if (summary.contains("original")) return summary["original"].dump();
  Json kept = Json::object();
  for (const char* const key :
       {"run", "live_time_ns", "dead_time_ns", "incomplete_time_ns", "live_fraction", "live_beam_fraction", "tracks",
        "events", "events_selected", "events_flagged", "candidates", "lines", "cut_flows", "losses", "provenance"}) {
    if (summary.contains(key)) kept[key] = summary[key];
  }
  return kept.dump();
}

void check_result_version(const std::filesystem::path& folder) {
  const Json version = read_summary(folder / result_file::kSummary).value("format_version", Json(kResultFormatVersion));
  if (!version.is_number_integer() || version > kResultFormatVersion)
    throw FileError(folder, "the result has version " + version.dump() + ", and the newest known one is " +
                                std::to_string(kResultFormatVersion));
}

std::optional<ResultOrigin> origin_of_result(const std::filesystem::path& folder) {
  if (!holds_result(folder)) return std::nullopt;
  const std::filesystem::path path = folder / result_file::kSummary;
  const Json summary = read_summary(path);
  const std::chrono::nanoseconds written =
      std::chrono::file_clock::to_sys(std::filesystem::last_write_time(path)).time_since_epoch();
  ResultOrigin origin{summary.value("run", ""), summary.value("started_unix_ns", written.count()), 0};
  for (const char* const key : {"slices_done", "slices_dropped", "slices_failed"})
    origin.slices += summary.value<std::uint64_t>(key, 0);
  return origin;
}

std::string describe_live_time(const BeamAccount& beam) {
  if (beam.dead_ns + beam.incomplete_ns == 0) return "";
  // Rounded down, so that only a run without loss reads 100%.
  const auto percent = [](double share) { return std::floor(1e4 * share) / 100; };
  std::ostringstream text;
  text << std::fixed << std::setprecision(2) << percent(beam.live_fraction()) << "% of the time, with "
       << percent(beam.live_beam_fraction()) << "% of the data";
  return text.str();
}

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

void check_hits_made_tracks(const Totals& totals, bool is_written) {
  const std::uint64_t tracks = totals.digis ? totals.long_tracks : totals.found.tracks;
  if (!lacks_tracks(totals.collision_hits, tracks)) return;
  const std::string causes = totals.digis
                                 ? "the sensors' places, axes and strip_numbering, the strip angles, the mapping's "
                                   "channel_map, sides and time offsets, and the field"
                                 : "the hits' units and axes, the stations' and the target's places, and the field";
  throw std::runtime_error("collisions have left " + std::to_string(totals.collision_hits) + " hits but only " +
                           std::to_string(tracks) + (totals.digis ? " long" : "") +
                           " tracks, so the setup does not fit the data; check " + causes +
                           (is_written ? "; the result has been written" : ""));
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
  if (legend.analysis) summary["analysis_checksum"] = hexadecimal(legend.analysis->checksum);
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
                      {"lines", lines_of(totals, legend)},
                      {"cut_flows", cut_flows_of(totals.found, legend)}});
  if (totals.collision_hits > 0)
    summary.update(Json{{"collision_hits", totals.collision_hits}, {"long_tracks", totals.long_tracks}});
  if (totals.digis) {
    summary["digis"] = totals.digis->digis;
    summary["digis_masked"] = totals.digis->masked;
    for (const auto& [name, count] : losses_of(*totals.digis)) summary[name] = count;
  }
  if (const auto losses = input_losses(totals, report); totals.digis || !losses.empty()) summary["losses"] = losses;
  if (!report.provenance.original_summary.empty())
    summary["original"] = Json::parse(report.provenance.original_summary, nullptr, false);
  if (!report.input_fault.empty()) summary["input_fault"] = report.input_fault;
  return summary.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace fles::io
