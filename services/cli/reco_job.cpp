#include "services/cli/reco_job.hpp"

#include <chrono>
#include <iomanip>
#include <iostream>

#include "io/hit_stream.hpp"
#include "io/result_writer.hpp"
#include "io/setup_file.hpp"
#include "io/slicer.hpp"
#include "reco/ckf/limits.hpp"

namespace fles::cli {
namespace {

void print_summary(const io::Totals& totals, double tracking_seconds, const std::filesystem::path& out) {
  std::cout << totals.tracks << " tracks from " << totals.hits << " hits in " << totals.slices << " slices, "
            << std::fixed << std::setprecision(3) << tracking_seconds << " s of tracking";
  if (totals.windows_flagged > 0) std::cout << ", " << totals.windows_flagged << " windows flagged as too crowded";
  std::cout << "; the result is in " << out.string() << '\n';
}

void reconstruct(const JobOptions& options, const Setup& setup, Reconstructor& reconstructor, io::Ordering ordering) {
  io::HitStream stream(options.hits, setup, ordering);
  io::Slicer slicer(stream, reconstructor.windows(),
                    {.length_ns = options.slice_ns, .hits = reconstructor.preferred_hits()});
  io::ResultWriter writer(options.out, reconstructor.windows());

  std::chrono::duration<double> tracking{stream.sort_seconds()};
  Tracks tracks;
  while (slicer.next()) {
    const auto start = std::chrono::steady_clock::now();
    reconstructor.run(slicer.hits(), slicer.core(), tracks);
    tracking += std::chrono::steady_clock::now() - start;
    writer.append(tracks, slicer.hits());
  }
  writer.commit({.tracking_seconds = tracking.count(),
                 .backend = std::string(name_of(reconstructor.backend())),
                 .backend_description = reconstructor.description(),
                 .threads = reconstructor.threads(),
                 .finder = std::string(name_of(options.settings.method)),
                 .finder_description = describe_finder(options.settings)});
  print_summary(writer.totals(), tracking.count(), options.out);
}

}  // namespace

void run_reco_job(const JobOptions& options) {
  const Setup setup = io::read_setup(options.setup);
  Reconstructor reconstructor(setup, options.settings, options.resources);
  std::cout << "Back end: " << reconstructor.description() << ", threads: " << reconstructor.threads() << std::endl;

  // Most files are in time order, and checking that first would read them twice.
  try {
    reconstruct(options, setup, reconstructor, io::Ordering::kAssume);
  } catch (const io::UnorderedHits&) {
    if (!std::filesystem::is_regular_file(options.hits)) {
      throw io::FileError(options.hits, "hits from a pipe must be in time order; save them to a file first");
    }
    std::cout << "The hits are not in time order: sorting them in memory" << std::endl;
    reconstruct(options, setup, reconstructor, io::Ordering::kSort);
  }
}

}  // namespace fles::cli
