#include "cli/rings/job.hpp"

#include <algorithm>

#include "cli/rings/picture.hpp"
#include "io/files/file_error.hpp"
#include "io/files/own_files.hpp"
#include "io/hits/ring_events.hpp"
#include "io/results/result_folder.hpp"
#include "io/results/result_rows.hpp"
#include "io/slices/rows.hpp"
#include "reco/exec/stopwatch.hpp"
#include "reco/pid/rich/mirror.hpp"

namespace fles::cli {
namespace {

constexpr std::size_t kHitsPerCall = 1 << 18;

class RingsRun {
 public:
  RingsRun(const RingsJob& job, const DownstreamLayer& rich)
      : job_(job),
        finder_(rich, io::read_menu(job.menu).menu.rings, job.resources),
        picture_reach_ns_(static_cast<std::int64_t>(2 * rich.largest_dt()) + 1),
        survey_(finder_.electron_radius()) {
    survey_.code = finder_.description();
  }

  RingSurvey on_events(float pixel_cm) {
    io::RingEventReader reader(job_.input.from.front(), finder_.windows(), pixel_cm);
    open_table();
    survey_.events = 0;
    for (bool more = true; more; hits_.clear()) {
      do more = reader.read(hits_);
      while (more && hits_.size() < kHitsPerCall);
      find({0, kMaxTimeNs});
    }
    survey_.events = reader.events();
    return finish();
  }

  RingSurvey on_stream(io::Feed<Hits>& feed) {
    const WindowGrid& grid = finder_.windows();
    open_table();
    for (TimeRange core{-kMaxTimeNs, -kMaxTimeNs}; core.end_ns < kMaxTimeNs;) {
      feed.read_before(io::Feed<Hits>::kEnd, hits_, kHitsPerCall);
      core = {core.end_ns, feed.next_time() ? grid.core(grid.window_at(hits_.time_ns.back())).end_ns : kMaxTimeNs};
      feed.read_before(core.end_ns + grid.halo_ns, hits_);
      if (!feed.fault().empty()) throw std::runtime_error(feed.fault());
      find(core);
      const auto done = static_cast<std::ptrdiff_t>(io::first_row_from(hits_, core.end_ns - grid.halo_ns));
      Hits::for_each_column([done](auto& column) { column.erase(column.begin(), column.begin() + done); }, hits_);
    }
    return finish();
  }

 private:
  void open_table() {
    if (job_.out.empty()) return;
    std::error_code error;
    std::filesystem::create_directories(job_.out, error);
    if (error) throw io::FileError::from_errno(job_.out, "make the folder", error.value());
    const std::filesystem::path path = job_.out / io::result_file::kRings;
    if (io::holds_result(job_.out) && io::is_taken(job_.out / io::result_file::kIdentities))
      io::refuse_foreign_file(path);
    io::check_replaceable(path, io::kRingColumns);
    table_.emplace(path, io::kRingColumns);
  }

  void find(TimeRange core) {
    const Stopwatch watch;
    finder_.run(hits_, core, found_);
    survey_.seconds += watch.seconds();
    survey_.hits += io::first_row_from(hits_, core.end_ns) - io::first_row_from(hits_, core.begin_ns);
    survey_.add(found_);
    if (!table_) return;
    draw();
    if (survey_.events) {
      for (Ring& ring : found_.rings) ring.time_ns = 0;
    }
    io::add_rings(*table_, finder_.windows(), found_);
  }

  /// A picture holds rings that follow each other closely in time.
  void draw() {
    const auto apart = [&](const Ring& a, const Ring& b) { return b.time_ns - a.time_ns > picture_reach_ns_; };
    for (std::span<const Ring> rest = found_.rings; !rest.empty() && pictures_ < job_.pictures; ++pictures_) {
      const auto last = std::ranges::adjacent_find(rest, apart);
      const std::span<const Ring> shown(rest.begin(), last == rest.end() ? last : last + 1);
      rest = rest.subspan(shown.size());
      const Ring& first = shown.front();
      const std::filesystem::path path = job_.out / (survey_.events ? "event-" + std::to_string(first.window) + ".svg"
                                                                    : "time-" + std::to_string(first.time_ns) + ".svg");
      io::check_replaceable(path, R"(<svg xmlns="http://www.w3.org/2000/svg" width=)");
      io::OutputFile file(path);
      file.write(draw_rings(hits_, io::first_row_from(hits_, first.time_ns - picture_reach_ns_),
                            io::first_row_from(hits_, shown.back().time_ns + picture_reach_ns_ + 1), found_, shown));
      file.sync();
      file.publish();
    }
  }

  RingSurvey finish() {
    if (table_) {
      table_->sync();
      table_->publish();
    }
    return survey_;
  }

  const RingsJob& job_;
  RingFinder finder_;
  std::int64_t picture_reach_ns_;
  RingSurvey survey_;
  std::optional<io::TableWriter> table_;
  int pictures_ = 0;
  Hits hits_;
  FoundRings found_;
};

}  // namespace

RingSurvey run_rings(const RingsJob& job) {
  const std::filesystem::path setup_file = farm::setup_file_of(job.input);
  if (setup_file.empty()) {
    DownstreamLayer rich{.detector = Detector::kRich};
    if (job.radius_cm) rich.optics.mirror_radius *= *job.radius_cm / rich::electron_radius(rich.optics);
    return RingsRun(job, rich).on_events(job.pixel_cm.value_or(io::RingEventReader::kCbmPixelCm));
  }
  if (job.radius_cm || job.pixel_cm) throw std::invalid_argument("--radius and --pixel are for a file without a setup");
  const Setup setup = farm::setup_of(job.input);
  const auto& layers = setup.downstream.layers;
  const auto rich = std::ranges::find(layers, Detector::kRich, &DownstreamLayer::detector);
  if (rich == layers.end()) throw io::FileError(setup_file, "the setup has no RICH");
  if (rich->masked) throw io::FileError(setup_file, "the setup masks its RICH");
  if (io::holds_digis(farm::kind_of(job.input))) {
    throw io::FileError(job.input.from.front(), "it holds digis, which the RICH has not; give a file of hits");
  }
  const auto station = static_cast<std::uint32_t>(setup.stations.size() + (rich - layers.begin()));
  io::Stream input = farm::open_input(job.input, setup, {.source = station, .sources = kMaxStations});
  return RingsRun(job, *rich).on_stream(std::get<io::Feed<Hits>>(input.main()));
}

}  // namespace fles::cli
