#include "cli/reco_job.hpp"

#include <fmt/format.h>

#include <iomanip>
#include <iostream>
#include <utility>

#include "cli/progress_line.hpp"

namespace fles::cli {
namespace {

void print_summary(const io::Totals& totals, const io::RunReport& report, const calib::Verdict& verdict,
                   const std::filesystem::path& out) {
  const SelectionCounts& found = totals.found;
  std::cout << std::fixed << std::setprecision(3);
  if (totals.digis) {
    std::cout << totals.hits << " hits from " << totals.digis->digis << " digis, " << totals.hit_finding_seconds
              << " s of hit finding\n";
  }
  std::cout << found.tracks << " tracks from " << totals.hits << " hits in " << totals.slices << " slices, "
            << report.sorting_seconds + totals.tracking_seconds << " s of tracking";
  if (totals.windows_flagged > 0) std::cout << ", " << totals.windows_flagged << " windows flagged as too crowded";
  std::cout << '\n'
            << found.events << " events with " << totals.candidates << " candidates, " << found.events_selected
            << " selected, " << totals.selection_seconds << " s of selection";
  if (found.events_flagged > 0) std::cout << ", " << found.events_flagged << " events flagged as too crowded";
  if (const std::string lost = io::describe_losses(totals, report); !lost.empty()) std::cout << "\nLosses: " << lost;
  if (const std::string live = io::describe_live_time(totals.ledger.beam); !live.empty())
    std::cout << "\nLive time: " << live;
  if (verdict.tracks >= calib::kLeastTracksToJudge) std::cout << "\nAlignment: " << verdict.text;
  std::cout << "\nThe result is in " << out.string() << std::endl;
}

}  // namespace

void run_reco_job(const JobOptions& options) {
  ProgressLine progress;
  bool has_begun = false;
  farm::run_job(options,
                {.note =
                     [&](const std::string& line) {
                       progress.wipe();
                       std::cout << line << std::endl;
                       // The first names the back end, so the job has been accepted.
                       if (!std::exchange(has_begun, true)) farm::offer_ctrl_c(options.input);
                     },
                 .warning = [](const std::string& line) { std::cerr << "fles: " << line << '\n'; },
                 .progress =
                     [&](const io::Totals& totals) {
                       progress.show(fmt::format("{} slices, {} hits, {} tracks, {} events, {} selected", totals.slices,
                                                 totals.hits, totals.found.tracks, totals.found.events,
                                                 totals.found.events_selected));
                     },
                 .written =
                     [&](const io::Totals& totals, const io::RunReport& report, const calib::Verdict& verdict) {
                       progress.wipe();
                       print_summary(totals, report, verdict, options.out);
                     }});
}

}  // namespace fles::cli
