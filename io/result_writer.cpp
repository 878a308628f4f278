#include "io/result_writer.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include "io/file_error.hpp"
#include "io/hit_writer.hpp"
#include "io/output_file.hpp"
#include "io/result_rows.hpp"
#include "io/slice_file.hpp"

namespace fles::io {
namespace {

// Only a result from digis has these.
constexpr const char* kTrackHits = "hits.csv";
constexpr const char* kFlaggedDigis = "flagged_digis.slices";
constexpr const char* kSelectedDigis = "selected_digis.slices";
// Only one with detectors behind the tracker has these.
constexpr const char* kIdentities = "identities.csv";
constexpr const char* kRings = "rings.csv";

void remove_earlier(const std::filesystem::path& file) {
  std::error_code error;
  std::filesystem::remove(file, error);
  if (error) throw FileError::from_errno(file, "replace", error.value());
}

/// As MergingHitWriter. Equal digis stay as many as any one list has.
class MergingDigiWriter : private SliceWriter<Digis> {
 public:
  using SliceWriter::publish;
  using SliceWriter::SliceWriter;

  void append(const Digis& digis, std::int64_t complete_until_ns) {
    Digis merged;
    std::size_t next = 0;
    std::size_t row = 0;
    for (; row < digis.size() && next < held_.size(); ++row) {
      for (; next < held_.size() && held_[next] < digis[row]; ++next) merged.push_back(held_[next]);
      if (next < held_.size() && held_[next] == digis[row]) ++next;
      merged.push_back(digis[row]);
    }
    merged.append(held_, next, held_.size());
    merged.append(digis, row, digis.size());

    const std::size_t complete = first_row_from(merged, complete_until_ns);
    held_.clear();
    held_.append(merged, complete, merged.size());
    merged.resize(complete);
    SliceWriter::append(merged);
  }

  void sync() {
    SliceWriter::append(held_);
    SliceWriter::sync();
  }

 private:
  Digis held_;
};

struct DigiFiles {
  DigiFiles(const std::filesystem::path& folder, std::int64_t digi_halo_ns)
      : track_hits(folder / kTrackHits),
        flagged(folder / kFlaggedDigis),
        selected(folder / kSelectedDigis),
        halo_ns(digi_halo_ns) {}

  void append(const proto::DigiOutput& slice, std::int64_t next_halo_ns) {
    track_hits.append(slice.track_hits, next_halo_ns);
    flagged.append(slice.flagged_digis, next_halo_ns - halo_ns);
    selected.append(slice.selected_digis, next_halo_ns - halo_ns);
  }

  MergingHitWriter track_hits;
  MergingDigiWriter flagged;
  MergingDigiWriter selected;
  std::int64_t halo_ns;
};

struct IdentityFiles {
  explicit IdentityFiles(const std::filesystem::path& folder)
      : identities(folder / kIdentities, kIdentityColumns), rings(folder / kRings, kRingColumns) {}

  TableWriter identities;
  TableWriter rings;
};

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
  totals.identification_seconds += slice.identification_seconds;
  if (!slice.from_digis) return;
  totals.digis.value() += slice.from_digis->counts;
  totals.hit_finding_seconds += slice.from_digis->seconds;
}

}  // namespace

bool holds_result_from_digis(const std::filesystem::path& folder) {
  std::error_code ignored;
  return std::filesystem::exists(folder / kSelectedDigis, ignored);
}

void check_folder_for_digis(const std::filesystem::path& folder) {
  std::error_code ignored;
  if (!std::filesystem::exists(folder / kTrackHits, ignored) || holds_result_from_digis(folder)) return;
  throw FileError(folder / kTrackHits, "a result from digis would replace this file; give another --out");
}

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

  /// The first slice tells that the input has events in place of times, before any row is written.
  void learn(const InputEvents& more) {
    if (!input_events.in_use()) {
      tracks.set_header(std::string(kTrackColumns).append(kInputEventColumn));
      events.set_header(std::string(kEventColumns).append(kInputEventColumn));
      selected_hits.write_without_times(input_events);
      flagged_hits.write_without_times(input_events);
    }
    input_events.extend(more);
  }

  /// The first slice also tells that there are detectors behind the tracker.
  void append(const Tracks& found, const Identities& identities) {
    if (!of_identities) {
      of_identities.emplace(summary.path().parent_path());
      selected_hits.write_deposits();
      flagged_hits.write_deposits();
    }
    add_identities(of_identities->identities, found, identities);
    add_rings(of_identities->rings, identities.rings);
  }

  /// With the summary last.
  template <class Visit>
  void for_each(const Visit& visit) {
    const auto each = [&](auto&... files) { (visit(files), ...); };
    if (of_digis) each(of_digis->selected, of_digis->flagged, of_digis->track_hits);
    if (of_identities) each(of_identities->identities, of_identities->rings);
    each(tracks, events, candidates, selected_hits, flagged_windows, flagged_hits, menu, summary);
  }

  InputEvents input_events;
  TableWriter tracks;
  TableWriter events;
  TableWriter candidates;
  MergingHitWriter selected_hits;
  TableWriter flagged_windows;
  MergingHitWriter flagged_hits;
  OutputFile menu;
  OutputFile summary;
  std::optional<DigiFiles> of_digis;
  std::optional<IdentityFiles> of_identities;
};

ResultWriter::ResultWriter(const std::filesystem::path& folder, const WindowGrid& windows, Legend legend,
                           std::optional<std::int64_t> digi_halo_ns)
    : windows_(windows), legend_(std::move(legend)), totals_{.found = no_counts(legend_)} {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw FileError::from_errno(folder, "create the folder", error.value());
  files_ = std::make_unique<Files>(folder);
  if (!digi_halo_ns) return;
  check_folder_for_digis(folder);
  files_->of_digis.emplace(folder, *digi_halo_ns);
  totals_.digis.emplace();
}

ResultWriter::~ResultWriter() = default;

void ResultWriter::append(const proto::SliceOutput& slice) {
  Files& files = *files_;
  if (slice.input_events.in_use()) files.learn(slice.input_events);
  add_tracks(files.tracks, slice.tracks, slice.events, files.input_events);
  if (slice.identities) files.append(slice.tracks, *slice.identities);
  add_events(files.events, slice.events, legend_, files.input_events);
  add_candidates(files.candidates, slice.events, legend_);
  for (const auto [window] : slice.tracks.flagged) {
    const TimeRange core = windows_.core(window);
    files.flagged_windows.add(window, core.begin_ns, core.end_ns);
    files.flagged_windows.end_row();
  }
  const std::int64_t next_halo_ns = slice.core.end_ns - windows_.halo_ns;
  files.selected_hits.append(slice.selected_hits, next_halo_ns);
  files.flagged_hits.append(slice.flagged_hits, next_halo_ns);
  if (slice.from_digis) files.of_digis.value().append(*slice.from_digis, next_halo_ns);
  count(slice, totals_);
}

void ResultWriter::commit(const RunReport& report) {
  Files& files = *files_;
  files.menu.write(legend_.menu_text);
  files.summary.write(summary_json(totals_, legend_, report));
  files.for_each([](auto& file) { file.sync(); });

  // summary.json vouches for the tables beside it, so it must not be there while they are of two runs.
  remove_earlier(files.summary.path());
  const std::filesystem::path folder = files.summary.path().parent_path();
  if (!files.of_digis && holds_result_from_digis(folder)) {
    for (const char* name : {kTrackHits, kFlaggedDigis, kSelectedDigis}) remove_earlier(folder / name);
  }
  if (!files.of_identities) {
    for (const char* name : {kIdentities, kRings}) remove_earlier(folder / name);
  }
  files.for_each([](auto& file) { file.publish(); });
  sync_folder(folder);
}

}  // namespace fles::io
