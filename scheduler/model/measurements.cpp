#include "scheduler/model/measurements.hpp"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <system_error>

namespace fles::scheduler::model {
namespace {

using Json = nlohmann::json;

double positive(const Json& object, const char* key) {
  if (!object.contains(key) || !object[key].is_number() || object[key].get<double>() <= 0) {
    throw std::runtime_error(std::string("\"") + key + "\" is not a positive number");
  }
  return object[key].get<double>();
}

/// The first with all these cells. Null where the section has not run, or found no device.
const Json* row_with(const Json& tables, const char* section, const Json& cells) {
  if (!tables.contains(section)) return nullptr;
  for (const Json& row : tables[section].at("rows")) {
    if (std::all_of(cells.items().begin(), cells.items().end(),
                    [&](const auto& cell) { return row.at(cell.key()) == cell.value(); }))
      return &row;
  }
  return nullptr;
}

void take_daemons(const Json& tables, Measurements& found) {
  for (std::size_t role = 0; role < kRoleNames.size(); ++role) {
    if (const Json* const row = row_with(tables, "daemons", {{"role", kRoleNames.at(role)}})) {
      found.gb_per_s.at(role) = positive(*row, "gb_per_s");
      found.message_us.at(role) = row->at("message_us").get<double>();
    }
  }
  // These rates are by the clock, so they have the gain of a daemon's several threads.
  if (const Json* const row = row_with(tables, "transport", {{"path", "farm, from a slice file"}}))
    found.gb_per_s[kSource] = positive(*row, "gb_per_s");
  if (const Json* const row = row_with(tables, "transport", {{"path", "farm, from memory"}}))
    found.gb_per_s[kBuilder] = found.gb_per_s[kWorker] = positive(*row, "gb_per_s");
}

Measurements of_bench(const Json& report) {
  if (report.at("format_version") != 1) throw std::runtime_error("this version of the benchmark's report is unknown");
  const Json& tables = report["tables"];
  Measurements found{.hits = positive(report, "hits") / positive(report, "collisions")};
  take_daemons(tables, found);
  // On the cores, the other daemons of a local farm would count against the worker.
  const Json* core = row_with(tables, "pipeline", {{"backend", "simd"}, {"work", "fles reco"}});
  const Json* gpu = row_with(tables, "pipeline", {{"backend", "cuda"}, {"work", "fles farm"}});
  found.core_is_from_hits = core == nullptr;
  found.gpu_is_from_hits = gpu == nullptr;
  if (core == nullptr) core = row_with(tables, "cpu_selection", {{"work", "both"}});
  if (gpu == nullptr) gpu = row_with(tables, "gpu_selection", {{"work", "both"}});
  if (core != nullptr) found.core_ms = 1000 * positive(*core, "threads") / positive(*core, "collisions_per_s");
  if (gpu != nullptr) found.gpu_ms = 1000 / positive(*gpu, "collisions_per_s");
  if (tables.contains("scheduler")) {
    for (const Json& row : tables["scheduler"].at("rows")) {
      const double hz = 1e6 / positive(row, "cpu_us_per_slice");
      found.scheduler_hz = std::min(hz, found.scheduler_hz.value_or(hz));
    }
  }
  if (!found.core_ms && !found.gpu_ms && !found.gb_per_s[kBuilder] && !found.scheduler_hz)
    throw std::runtime_error(
        "it has no rows of pipeline, daemons, transport, scheduler, cpu_selection or gpu_selection");
  return found;
}

Measurements of_summary(const Json& summary) {
  const double events = positive(summary, "events");
  double seconds = positive(summary, "tracking_seconds");
  for (const char* stage : {"hit_finding_seconds", "identification_seconds", "selection_seconds"}) {
    seconds += summary.value(stage, 0.0);
  }
  Measurements found{.hits = positive(summary, "hits") / events};
  found.core_is_from_hits = found.gpu_is_from_hits = summary.value("hit_finding_seconds", 0.0) == 0;
  const std::string backend = summary.at("backend");
  if (backend == "cuda") {
    found.gpu_ms = 1000 * seconds / events;
  } else if (backend == "simd" || backend == "scalar") {
    found.core_ms = 1000 * seconds * positive(summary, "threads") / events;
  } else {
    throw std::runtime_error("its back end is not simd, scalar or cuda alone");
  }
  return found;
}

}  // namespace

Measurements read_measurements(const std::filesystem::path& file) {
  try {
    std::ifstream stream(file);
    if (!stream) throw std::system_error(errno, std::generic_category(), "cannot open");
    const Json json = Json::parse(stream);
    if (json.contains("tables")) return of_bench(json);
    if (json.contains("tracking_seconds")) return of_summary(json);
    throw std::runtime_error("it is neither a report of fles bench nor a summary.json");
  } catch (const std::exception& error) {
    throw std::runtime_error(file.string() + ": " + error.what());
  }
}

}  // namespace fles::scheduler::model
