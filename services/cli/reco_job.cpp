#include "services/cli/reco_job.hpp"

#include <iomanip>
#include <iostream>

#include "io/hit_stream.hpp"
#include "io/result_writer.hpp"
#include "io/setup_file.hpp"
#include "io/slicer.hpp"
#include "reco/ckf/limits.hpp"
#include "services/processor/processor.hpp"

namespace fles::cli {
namespace {

void print_summary(const io::Totals& totals, double sorting_seconds, const std::filesystem::path& out) {
  const SelectionCounts& found = totals.found;
  std::cout << std::fixed << std::setprecision(3) << found.tracks << " tracks from " << totals.hits << " hits in "
            << totals.slices << " slices, " << sorting_seconds + totals.tracking_seconds << " s of tracking";
  if (totals.windows_flagged > 0) std::cout << ", " << totals.windows_flagged << " windows flagged as too crowded";
  std::cout << '\n'
            << found.events << " events with " << totals.candidates << " candidates, " << found.events_selected
            << " selected, " << totals.selection_seconds << " s of selection";
  if (found.events_flagged > 0) std::cout << ", " << found.events_flagged << " events flagged as too crowded";
  std::cout << "\nThe result is in " << out.string() << '\n';
}

void reconstruct(const JobOptions& options, const Setup& setup, const io::MenuFile& menu, farm::Processor& processor,
                 io::Ordering ordering) {
  const Reconstructor& reconstructor = processor.reconstructor();
  io::HitStream stream(options.hits, setup, ordering);
  io::Slicer slicer(stream, reconstructor.windows(),
                    {.length_ns = options.slice_ns, .hits = reconstructor.preferred_hits()});
  io::ResultWriter writer(options.out, reconstructor.windows(), io::legend_of(menu));

  proto::SliceOutput output;
  while (slicer.next()) {
    processor.track(slicer.hits(), slicer.core(), output);
    processor.select(slicer.hits(), output);
    writer.append(output);
  }
  writer.commit({.sorting_seconds = stream.sort_seconds(),
                 .backend = std::string(name_of(reconstructor.backend())),
                 .backend_description = reconstructor.description(),
                 .threads = reconstructor.threads(),
                 .finder = std::string(name_of(options.settings.method)),
                 .finder_description = describe_finder(options.settings)});
  print_summary(writer.totals(), stream.sort_seconds(), options.out);
}

}  // namespace

void run_reco_job(const JobOptions& options) {
  const Setup setup = io::read_setup(options.setup);
  const io::MenuFile menu = io::read_menu(options.menu);
  farm::Processor processor(setup, menu.menu, options.settings, options.resources);
  const Reconstructor& reconstructor = processor.reconstructor();
  std::cout << "Back end: " << reconstructor.description() << ", threads: " << reconstructor.threads() << std::endl;

  // Most files are in time order, and checking that first would read them twice.
  try {
    reconstruct(options, setup, menu, processor, io::Ordering::kAssume);
  } catch (const io::UnorderedHits&) {
    if (!std::filesystem::is_regular_file(options.hits)) {
      throw io::FileError(options.hits, "hits from a pipe must be in time order; save them to a file first");
    }
    std::cout << "The hits are not in time order: sorting them in memory" << std::endl;
    reconstruct(options, setup, menu, processor, io::Ordering::kSort);
  }
}

}  // namespace fles::cli
