#include "io/results/result_writer.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include "io/files/file_error.hpp"
#include "io/files/io_threads.hpp"
#include "io/files/output_file.hpp"
#include "io/hits/hit_writer.hpp"
#include "io/results/csv_tables.hpp"
#include "io/results/hdf5/result_tables.hpp"
#include "io/slices/slice_file.hpp"

namespace fles::io {
namespace {

// Only a result from digis has these.
constexpr const char* kTrackHits = "hits.csv";
constexpr const char* kFlaggedDigis = "flagged_digis.slices";
constexpr const char* kSelectedDigis = "selected_digis.slices";

constexpr const char* kHdf5 = "result.h5";
/// Not setup.toml, which may be the user's own.
constexpr const char* kSetup = "setup_used.toml";

void remove_earlier(const std::filesystem::path& file) {
  std::error_code error;
  std::filesystem::remove(file, error);
  if (error) throw FileError::from_errno(file, "replace", error.value());
}

/// As MergingHitWriter. Equal digis stay as many as any one list has.
class MergingDigiWriter : private SliceWriter<Digis> {
 public:
  using SliceWriter::publish;
  using SliceWriter::set_threads;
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
    const std::size_t merged_complete = first_row_from(merged, complete_until_ns);
    const std::size_t complete = std::max(row, first_row_from(digis, complete_until_ns));
    SliceWriter::append(merged, 0, merged_complete);
    SliceWriter::append(digis, row, complete);
    held_.clear();
    held_.append(merged, merged_complete, merged.size());
    held_.append(digis, complete, digis.size());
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

  MergingHitWriter track_hits;
  MergingDigiWriter flagged;
  MergingDigiWriter selected;
  std::int64_t halo_ns;
};

/// Zeros in the menu's shape, which a run without slices must report too.
SelectionCounts no_counts(const Legend& legend) {
  SelectionCounts counts;
  counts.lines.resize(legend.lines.size());
  for (const Legend::Channel& channel : legend.channels) counts.cut_flows.emplace_back(channel.steps.size());
  return counts;
}

void count(const SliceOutput& slice, Totals& totals) {
  ++totals.slices;
  totals.windows += slice.tracks.windows;
  totals.windows_flagged += slice.tracks.flagged.size();
  totals.hits += slice.tracks.hits;
  totals.long_tracks += slice.quality.long_tracks;
  totals.collision_hits += slice.quality.collision_hits;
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
  explicit Files(const std::filesystem::path& path)
      : folder(path),
        summary(folder / "summary.json"),
        menu(folder / "menu.toml"),
        setup(folder / kSetup),
        selected_hits(folder / "selected_hits.csv"),
        flagged_hits(folder / "flagged_hits.csv"),
        set_aside(folder) {}

  /// The first slice tells what columns the raw hits need, before any row is written.
  void learn(const SliceOutput& slice, bool is_first) {
    for (MergingHitWriter* hits : {&selected_hits, &flagged_hits}) {
      if (is_first && slice.input_events.in_use()) hits->write_without_times(input_events);
      if (is_first && slice.identities) hits->write_deposits();
    }
    if (!slice.input_events.in_use()) return;
    // The events of a lost slice have no hits here, so their numbers are never asked for.
    const auto known = std::max(std::ssize(input_events.numbers), slice.input_events.first);
    input_events.numbers.resize(static_cast<std::size_t>(known));
    input_events.extend(slice.input_events);
  }

  [[nodiscard]] std::vector<MergingHitWriter*> hit_tables() {
    std::vector tables{&selected_hits, &flagged_hits};
    if (of_digis) tables.push_back(&of_digis->track_hits);
    return tables;
  }

  template <class Visit>
  void for_each_format(const Visit& visit) {
    if (csv) visit(*csv);
    if (hdf5) visit(*hdf5);
  }

  /// With the summary last.
  template <class Visit>
  void for_each(const Visit& visit) {
    const auto each = [&](auto&... files) { (visit(files), ...); };
    for_each_format(visit);
    if (of_digis) each(of_digis->selected, of_digis->flagged, of_digis->track_hits);
    each(selected_hits, flagged_hits, menu, setup, summary);
  }

  int threads = 1;
  std::filesystem::path folder;
  OutputFile summary;  ///< First, as its lock keeps a second writer out of the folder.
  OutputFile menu;
  OutputFile setup;
  InputEvents input_events;
  MergingHitWriter selected_hits;
  MergingHitWriter flagged_hits;
  SetAsideFolder set_aside;
  std::optional<CsvTables> csv;
  std::optional<hdf5::ResultTables> hdf5;
  std::optional<DigiFiles> of_digis;
};

ResultWriter::ResultWriter(const std::filesystem::path& folder, const WindowGrid& windows, Legend legend,
                           std::optional<std::int64_t> digi_halo_ns, ResultFormats formats)
    : windows_(windows), legend_(std::move(legend)), totals_{.found = no_counts(legend_)} {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw FileError::from_errno(folder, "create the folder", error.value());
  files_ = std::make_unique<Files>(folder);
  if (formats.csv || CsvTables::are_in(folder)) files_->csv.emplace(folder, windows, legend_);
  if (formats.hdf5 || std::filesystem::exists(folder / kHdf5, error)) files_->hdf5.emplace(folder / kHdf5, windows);
  if (!digi_halo_ns) return;
  check_folder_for_digis(folder);
  files_->of_digis.emplace(folder, *digi_halo_ns);
  totals_.digis.emplace();
}

ResultWriter::~ResultWriter() = default;

void ResultWriter::set_threads(int threads) {
  files_->threads = threads;
  if (auto& digis = files_->of_digis) {
    digis->selected.set_threads(threads);
    digis->flagged.set_threads(threads);
  }
  if (files_->csv) files_->csv->set_threads(threads);
  for (MergingHitWriter* hits : files_->hit_tables()) hits->set_threads(threads);
}

void ResultWriter::write_sensors() {
  for (MergingHitWriter* hits : files_->hit_tables()) hits->write_sensors();
}

void ResultWriter::append(const SliceOutput& slice) { append(slice, {.core = slice.core, .rows = slice.rows}); }

void ResultWriter::append(const SliceOutput& slice, const LedgerEntry& entry) {
  Files& files = *files_;
  files.learn(slice, totals_.slices == 0);
  const std::int64_t next_halo_ns = slice.core.end_ns - windows_.halo_ns;
  std::vector<std::function<void()>> jobs{[&] { files.selected_hits.append(slice.selected_hits, next_halo_ns); },
                                          [&] { files.flagged_hits.append(slice.flagged_hits, next_halo_ns); }};
  files.for_each_format([&](auto& tables) { jobs.emplace_back([&] { tables.append(slice); }); });
  if (const std::optional<DigiOutput>& found = slice.from_digis) {
    DigiFiles& own = files.of_digis.value();
    jobs.emplace_back([&] { own.track_hits.append(found->track_hits, next_halo_ns); });
    jobs.emplace_back([&] { own.selected.append(found->selected_digis, next_halo_ns - own.halo_ns); });
    jobs.emplace_back([&] { own.flagged.append(found->flagged_digis, next_halo_ns - own.halo_ns); });
  }
  constexpr std::size_t kLeastHitsForThreads = 1 << 14;
  const int threads =
      slice.selected_hits.size() + slice.tracks.hit_ids.size() < kLeastHitsForThreads ? 1 : files.threads;
  for_each_on_threads(jobs.size(), threads, [&](std::size_t job, int /*thread*/) { jobs[job](); });
  count(slice, totals_);
  enter(entry);
}

void ResultWriter::append_lost(const LedgerEntry& entry) {
  if (entry.outcome == Outcome::kDone) throw std::invalid_argument("a slice that is done needs a result");
  enter(entry);
}

SetAsideFolder& ResultWriter::set_aside() { return files_->set_aside; }

void ResultWriter::enter(const LedgerEntry& entry) {
  const LedgerRow row = totals_.ledger.enter(entry);
  files_->for_each_format([&](auto& tables) { tables.append(row); });
}

void ResultWriter::commit(const RunReport& report) {
  Files& files = *files_;
  const std::string summary = summary_json(totals_, legend_, report);
  files.menu.write(legend_.menu_text);
  files.setup.write(report.provenance.setup.empty() ? "# The run did not record its setup.\n"
                                                    : report.provenance.setup);
  files.summary.write(summary);
  if (files.hdf5) files.hdf5->describe(legend_, report.provenance, summary);
  files.for_each([](auto& file) { file.sync(); });

  // summary.json vouches for the tables beside it, so it must not be there while they are of two runs.
  remove_earlier(files.summary.path());
  if (!files.of_digis && holds_result_from_digis(files.folder)) {
    for (const char* name : {kTrackHits, kFlaggedDigis, kSelectedDigis}) remove_earlier(files.folder / name);
  }
  if (files.csv) {
    for (const char* name : files.csv->absent()) remove_earlier(files.folder / name);
  }
  files.set_aside.publish();
  files.for_each([](auto& file) { file.publish(); });
  sync_folder(files.folder);
}

}  // namespace fles::io
