#include "scheduler/model/measurements.hpp"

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

/// The row of tracking and selection at once. Null where the section has not run, or found no device.
const Json* row_of_both(const Json& tables, const char* section) {
  if (!tables.contains(section)) return nullptr;
  for (const Json& row : tables[section].at("rows")) {
    if (row.at("work") == "both") return &row;
  }
  return nullptr;
}

Measurements of_bench(const Json& report) {
  if (report.at("format_version") != 1) throw std::runtime_error("this version of the benchmark's report is unknown");
  Measurements found{.hits = positive(report, "hits") / positive(report, "collisions")};
  if (const Json* row = row_of_both(report["tables"], "cpu_selection")) {
    found.core_ms = 1000 * positive(*row, "threads") / positive(*row, "collisions_per_s");
  }
  if (const Json* row = row_of_both(report["tables"], "gpu_selection"))
    found.gpu_ms = 1000 / positive(*row, "collisions_per_s");
  if (!found.core_ms && !found.gpu_ms) throw std::runtime_error("it has no rows of cpu_selection or gpu_selection");
  return found;
}

Measurements of_summary(const Json& summary) {
  const double events = positive(summary, "events");
  double seconds = positive(summary, "tracking_seconds");
  for (const char* stage : {"hit_finding_seconds", "identification_seconds", "selection_seconds"}) {
    seconds += summary.value(stage, 0.0);
  }
  Measurements found{.hits = positive(summary, "hits") / events};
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
