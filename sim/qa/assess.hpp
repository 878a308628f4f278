#pragma once

#include "sim/qa/report.hpp"
#include "sim/qa/result.hpp"
#include "sim/qa/truth.hpp"

namespace fles::qa {

/// Each of these adds its figures and plots to the report.
void assess_finding(const Truth& truth, const Result& result, Report& report);
void assess_fit(const Truth& truth, const Result& result, Report& report);
void assess_events(const Truth& truth, const Result& result, Report& report);
void assess_selection(const Truth& truth, const Result& result, Report& report);

[[nodiscard]] inline Report assess(const Truth& truth, const Result& result) {
  Report report{truth.folder, result.folder};
  assess_finding(truth, result, report);
  assess_fit(truth, result, report);
  assess_events(truth, result, report);
  assess_selection(truth, result, report);
  return report;
}

}  // namespace fles::qa
