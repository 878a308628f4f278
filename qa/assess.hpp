#pragma once

#include "qa/report.hpp"
#include "qa/result.hpp"
#include "qa/truth.hpp"

namespace fles::qa {

/// Each of these adds its figures and plots to the report.
void assess_finding(const Truth& truth, const Result& result, Report& report);
void assess_fit(const Truth& truth, const Result& result, Report& report);
void assess_events(const Truth& truth, const Result& result, Report& report);
void assess_selection(const Truth& truth, const Result& result, Report& report);
void draw_efficiency_maps(const Truth& truth, const Result& result, Report& report);
/// The same for the detectors behind the tracker.
void assess_occupancy(const Truth& truth, const Result& result, Report& report);
void assess_following(const Truth& truth, const Result& result, Report& report);
void assess_rings(const Truth& truth, const Result& result, Report& report);
void draw_rings(const Truth& truth, const Result& result, Report& report);
void assess_identification(const Truth& truth, const Result& result, Report& report);

[[nodiscard]] inline Report assess(const Truth& truth, const Result& result) {
  Report report{truth.folder, result.folder};
  assess_finding(truth, result, report);
  assess_fit(truth, result, report);
  assess_events(truth, result, report);
  if (!truth.setup.downstream.layers.empty()) assess_occupancy(truth, result, report);
  if (result.identified) {
    assess_following(truth, result, report);
    if (truth.has(Detector::kRich)) {
      assess_rings(truth, result, report);
      draw_rings(truth, result, report);
    }
    assess_identification(truth, result, report);
  }
  assess_selection(truth, result, report);
  draw_efficiency_maps(truth, result, report);
  return report;
}

}  // namespace fles::qa
