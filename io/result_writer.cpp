#include "io/result_writer.hpp"

#include <system_error>
#include <utility>

#include "io/file_error.hpp"
#include "io/hit_writer.hpp"
#include "io/output_file.hpp"
#include "io/result_rows.hpp"

namespace fles::io {
namespace {

/// Zeros in the menu's shape, which a run without slices must report too.
SelectionCounts no_counts(const Legend& legend) {
  SelectionCounts counts;
  counts.lines.resize(legend.lines.size());
  for (const Legend::Channel& channel : legend.channels) counts.cut_flows.emplace_back(channel.steps.size());
  return counts;
}

void count(const proto::SliceOutput& slice, Totals& totals) {
  ++totals.slices;
  totals.windows += slice.tracks.windows;
  totals.windows_flagged += slice.tracks.flagged.size();
  totals.hits += slice.tracks.hits;
  totals.hits_masked += slice.tracks.hits_masked;
  totals.found += slice.events.counts;
  totals.candidates += slice.decays_found;
  totals.tracks_stored += slice.tracks.tracks.size();
  totals.events_stored += slice.events.events.size();
  totals.candidates_stored += slice.events.decays.size();
  totals.tracking_seconds += slice.tracking_seconds;
  totals.selection_seconds += slice.selection_seconds;
}

}  // namespace

struct ResultWriter::Files {
  explicit Files(const std::filesystem::path& folder)
      : tracks(folder / "tracks.csv", kTrackColumns),
        events(folder / "events.csv", kEventColumns),
        candidates(folder / "candidates.csv", kCandidateColumns),
        selected_hits(folder / "selected_hits.csv"),
        flagged_windows(folder / "flagged_windows.csv", "window,begin_ns,end_ns"),
        flagged_hits(folder / "flagged_hits.csv"),
        menu(folder / "menu.toml"),
        summary(folder / "summary.json") {}

  /// With the summary last.
  template <class Visit>
  void for_each(const Visit& visit) {
    const auto each = [&](auto&... files) { (visit(files), ...); };
    each(tracks, events, candidates, selected_hits, flagged_windows, flagged_hits, menu, summary);
  }

  TableWriter tracks;
  TableWriter events;
  TableWriter candidates;
  MergingHitWriter selected_hits;
  TableWriter flagged_windows;
  MergingHitWriter flagged_hits;
  OutputFile menu;
  OutputFile summary;
};

ResultWriter::ResultWriter(const std::filesystem::path& folder, const WindowGrid& windows, Legend legend)
    : windows_(windows), legend_(std::move(legend)), totals_{.found = no_counts(legend_)} {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw FileError::from_errno(folder, "create the folder", error.value());
  files_ = std::make_unique<Files>(folder);
}

ResultWriter::~ResultWriter() = default;

void ResultWriter::append(const proto::SliceOutput& slice) {
  Files& files = *files_;
  add_tracks(files.tracks, slice.tracks, slice.events);
  add_events(files.events, slice.events, legend_);
  add_candidates(files.candidates, slice.events, legend_);
  for (const auto [window] : slice.tracks.flagged) {
    const TimeRange core = windows_.core(window);
    files.flagged_windows.add(window, core.begin_ns, core.end_ns);
    files.flagged_windows.end_row();
  }
  const std::int64_t next_halo_ns = slice.core.end_ns - windows_.halo_ns;
  files.selected_hits.append(slice.selected_hits, next_halo_ns);
  files.flagged_hits.append(slice.flagged_hits, next_halo_ns);
  count(slice, totals_);
}

void ResultWriter::commit(const RunReport& report) {
  Files& files = *files_;
  files.menu.write(legend_.menu_text);
  files.summary.write(summary_json(totals_, legend_, report));
  files.for_each([](auto& file) { file.sync(); });

  // summary.json vouches for the tables beside it, so it must not be there while they are of two runs.
  std::error_code error;
  std::filesystem::remove(files.summary.path(), error);
  if (error) throw FileError::from_errno(files.summary.path(), "replace", error.value());
  files.for_each([](auto& file) { file.publish(); });
  sync_folder(files.summary.path().parent_path());
}

}  // namespace fles::io
