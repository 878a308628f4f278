#include "cli/reco_job.hpp"

#include <fmt/format.h>

#include <iomanip>
#include <iostream>

#include "calib/monitor.hpp"
#include "cli/progress_line.hpp"
#include "io/results/result_writer.hpp"
#include "io/setup/settings_file.hpp"
#include "reco/pipeline.hpp"
#include "services/runtime/replay.hpp"
#include "services/runtime/topology.hpp"
#include "services/runtime/unit_check.hpp"
#include "services/store/earlier_runs.hpp"
#include "services/store/provenance.hpp"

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

/// With the configuration of a farm that would do the same.
proto::Provenance provenance_of(const JobOptions& options, const Setup& setup) {
  farm::Config config;
  config.input = options.input;
  config.output.folder = options.out;
  config.selection = options.menu;
  config.farm.slice_ns = options.slice_ns;
  config.worker.resources = options.resources;
  config.worker.settings = options.settings;
  proto::Provenance provenance = farm::provenance_of(config, setup, farm::Scrutiny::kSample);
  // The map is at hand, however large it is.
  provenance.clear_field();
  provenance.clear_setup_file();
  return provenance;
}

class RecoJob {
 public:
  explicit RecoJob(const JobOptions& options)
      : options_(options),
        setup_(farm::setup_of(options.input)),
        menu_(io::read_menu(options.menu)),
        form_(farm::form_of(options.input, setup_)),
        pipeline_(setup_, menu_.menu, options.settings, scheduler::take_place(options.resources), form_.mapping) {
    farm::check_units(options.input, setup_);
    if (const auto warning = farm::warning_for(options.input, setup_)) std::cerr << "fles: " << *warning << '\n';
    std::cout << "Back end: " << pipeline_.description() << ", threads: " << pipeline_.threads() << std::endl;
  }

  void run(io::Ordering ordering) {
    farm::InputChoice choice = options_.input;
    choice.order = ordering;
    io::Stream stream = farm::open_input(choice, setup_, {.threads = pipeline_.threads()});
    const io::Legend legend = io::legend_of(menu_);
    farm::check_result_folder(choice, setup_,
                              {options_.out, options_.formats, form_.digi_halo_ns.has_value(), legend.menu_text});
    farm::check_no_farm_writes(options_.out);
    io::ResultWriter writer(options_.out, pipeline_.windows(), legend, form_.digi_halo_ns, options_.formats);
    writer.set_threads(pipeline_.threads());
    if (!setup_.sensors.empty()) writer.write_sensors();
    if (!setup_.alignment.empty()) writer.write_frames();
    const proto::Provenance provenance = provenance_of(options_, setup_);
    if (!provenance.original_events_file().empty()) writer.keep_originals(provenance.original_events_file());
    io::RunReport report{.backend = std::string(name_of(pipeline_.backend())),
                         .backend_description = pipeline_.description(),
                         .threads = pipeline_.threads(),
                         .finder = std::string(name_of(options_.settings.method)),
                         .finder_description = io::describe_finder(options_.settings),
                         .provenance = farm::decode(provenance)};
    report.provenance.program_version = FLES_VERSION;
    report.provenance.field = setup_.field;
    report.provenance.mapping = form_.mapping_text;

    ProgressLine progress;
    calib::AlignmentMonitor alignment(setup_, form_.digi_halo_ns.has_value());
    farm::replay(stream, form_, options_.slice_ns, pipeline_, [&](const SliceInput& input, const SliceOutput& output) {
      writer.append(output);
      alignment.add(input, output);
      const io::Totals& totals = writer.totals();
      progress.show(fmt::format("{} slices, {} hits, {} tracks, {} events, {} selected", totals.slices, totals.hits,
                                totals.found.tracks, totals.found.events, totals.found.events_selected));
    });
    progress.wipe();
    report.sorting_seconds = stream.sort_seconds();
    report.losses = stream.losses();
    report.input_fault = stream.fault();
    writer.commit(report);
    if (const auto place = farm::clear_earlier_run(options_.out, options_.overwrite))
      std::cout << "The store files of the earlier run are now in " << place->string() << '\n';
    print_summary(writer.totals(), report, alignment.verdict(), options_.out);
    io::check_input_was_whole(report.input_fault);
    io::check_hits_made_tracks(writer.totals());
  }

 private:
  const JobOptions& options_;
  Setup setup_;
  io::MenuFile menu_;
  farm::InputForm form_;
  Pipeline pipeline_;
};

}  // namespace

void run_reco_job(JobOptions options) {
  farm::embed_from(options.menu, options.input);
  RecoJob job(options);
  farm::offer_ctrl_c(options.input);

  // Most tables are in time order, and checking that first would read them twice.
  try {
    job.run(io::Ordering::kAssume);
  } catch (const io::UnorderedHits&) {
    if (const std::string& name = options.input.from.at(0); std::filesystem::is_other(name)) {
      throw io::FileError(name, "hits from a pipe must be in time order; save them to a file first");
    }
    std::cout << "The hits are not in time order: sorting them" << std::endl;
    job.run(io::Ordering::kSort);
  }
}

}  // namespace fles::cli
