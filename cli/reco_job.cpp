#include "cli/reco_job.hpp"

#include <fmt/core.h>

#include <iomanip>
#include <iostream>

#include "cli/progress_line.hpp"
#include "io/results/result_writer.hpp"
#include "io/slices/slicer.hpp"
#include "reco/tracking/ckf/limits.hpp"
#include "services/processor/processor.hpp"
#include "services/runtime/topology.hpp"
#include "services/store/provenance.hpp"

namespace fles::cli {
namespace {

void print_summary(const io::Totals& totals, const io::RunReport& report, const std::filesystem::path& out) {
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
  std::cout << "\nThe result is in " << out.string() << std::endl;
}

/// With the configuration of a farm that would do the same.
io::Provenance provenance_of(const JobOptions& options, const Setup& setup) {
  farm::Config config;
  config.input = options.input;
  config.output.folder = options.out;
  config.selection = options.menu;
  config.farm.slice_ns = options.slice_ns;
  config.worker.resources = options.resources;
  config.worker.settings = options.settings;
  io::Provenance provenance = farm::decode(farm::provenance_of(config, setup));
  provenance.program_version = FLES_VERSION;
  return provenance;
}

class RecoJob {
 public:
  explicit RecoJob(const JobOptions& options)
      : options_(options),
        setup_(farm::setup_of(options.input)),
        menu_(io::read_menu(options.menu)),
        digi_halo_ns_(farm::digi_halo_of(options.input, setup_)),
        processor_(setup_, menu_.menu, options.settings, scheduler::take_place(options.resources)),
        reconstructor_(processor_.reconstructor()) {
    if (digi_halo_ns_) {
      processor_.expect_digis();
      if (const auto warning = farm::warning_for_digis(setup_)) std::cerr << "fles: " << *warning << '\n';
    }
    std::cout << "Back end: " << reconstructor_.description() << ", threads: " << reconstructor_.threads() << std::endl;
  }

  void run(io::Ordering ordering) {
    farm::InputChoice choice = options_.input;
    choice.order = ordering;
    farm::Input input = farm::open_input(choice, setup_, io::kAllStations, reconstructor_.threads());
    io::ResultWriter writer(options_.out, reconstructor_.windows(), io::legend_of(menu_), digi_halo_ns_,
                            options_.formats);
    io::RunReport report{.backend = std::string(name_of(reconstructor_.backend())),
                         .backend_description = reconstructor_.description(),
                         .threads = reconstructor_.threads(),
                         .finder = std::string(name_of(options_.settings.method)),
                         .finder_description = describe_finder(options_.settings),
                         .provenance = provenance_of(options_, setup_)};
    std::visit([&](auto& feed) { drain(feed, writer, report); }, input.feed);
    writer.commit(report);
    print_summary(writer.totals(), report, options_.out);
    io::check_input_was_whole(report.input_fault);
  }

 private:
  template <class Table>
  void drain(io::Feed<Table>& feed, io::ResultWriter& writer, io::RunReport& report) {
    const std::size_t rows = processor_.preferred_hits() * (digi_halo_ns_ ? farm::kDigisPerHit : 1);
    io::Slicer slicer(feed, reconstructor_.windows(), {options_.slice_ns, rows}, digi_halo_ns_.value_or(0));
    ProgressLine progress;
    while (slicer.next()) {
      process(slicer.rows(), slicer.core());
      output_.input_events = feed.input_events(reconstructor_.windows().with_halo(slicer.core()));
      writer.append(output_);
      const io::Totals& totals = writer.totals();
      progress.show(fmt::format("{} slices, {} hits, {} tracks, {} events, {} selected", totals.slices, totals.hits,
                                totals.found.tracks, totals.found.events, totals.found.events_selected));
    }
    report.sorting_seconds = feed.sort_seconds();
    report.losses = feed.losses();
    report.input_fault = feed.fault();
  }

  void process(const Hits& hits, TimeRange core) {
    processor_.track(hits, core, output_);
    processor_.select(hits, output_);
  }

  void process(const Digis& digis, TimeRange core) {
    processor_.track(digis, core, hits_, output_);
    processor_.select(digis, hits_, output_);
  }

  const JobOptions& options_;
  Setup setup_;
  io::MenuFile menu_;
  std::optional<std::int64_t> digi_halo_ns_;
  farm::Processor processor_;
  const Reconstructor& reconstructor_;
  Hits hits_;
  SliceOutput output_;
};

}  // namespace

void run_reco_job(const JobOptions& options) {
  RecoJob job(options);
  farm::offer_ctrl_c(options.input);

  // Most tables are in time order, and checking that first would read them twice.
  try {
    job.run(io::Ordering::kAssume);
  } catch (const io::UnorderedHits&) {
    if (const std::string& name = options.input.from.at(0); std::filesystem::is_other(name)) {
      throw io::FileError(name, "hits from a pipe must be in time order; save them to a file first");
    }
    std::cout << "The hits are not in time order: sorting them in memory" << std::endl;
    job.run(io::Ordering::kSort);
  }
}

}  // namespace fles::cli
