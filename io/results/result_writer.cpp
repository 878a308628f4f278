#include "io/results/result_writer.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include "io/files/file_error.hpp"
#include "io/files/io_threads.hpp"
#include "io/files/output_file.hpp"
#include "io/hits/hit_reader.hpp"
#include "io/hits/hit_writer.hpp"
#include "io/results/csv_tables.hpp"
#include "io/results/hdf5/result_file.hpp"
#include "io/results/merging_digi_writer.hpp"
#include "io/results/originals.hpp"
#include "io/setup/setup_writer.hpp"
#include "io/slices/slice_file.hpp"

namespace fles::io {
namespace {

struct DigiFiles {
  DigiFiles(const std::filesystem::path& folder, std::int64_t digi_halo_ns)
      : track_hits(folder / result_file::kTrackHits),
        flagged(folder / result_file::kFlaggedDigis),
        selected(folder / result_file::kSelectedDigis),
        halo_ns(digi_halo_ns) {}

  MergingHitWriter track_hits;
  MergingDigiWriter flagged;
  MergingDigiWriter selected;
  std::int64_t halo_ns;
};

}  // namespace

struct ResultWriter::Files {
  explicit Files(const std::filesystem::path& folder)
      : summary(folder / result_file::kSummary),
        setup(folder / result_file::kSetup),
        selected_hits(folder / result_file::kSelectedHits),
        flagged_hits(folder / result_file::kFlaggedHits),
        set_aside(folder) {}

  /// The first slice tells what columns the raw hits need, before any row is written.
  void learn(const SliceOutput& slice, bool is_first) {
    for (MergingHitWriter* hits : {&selected_hits, &flagged_hits}) {
      if (is_first && slice.input_events.in_use()) hits->write_without_times(input_events);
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

  /// Calls `visit(writer, names of its files)`, for the summary last.
  template <class Visit>
  void for_each(const Visit& visit) {
    const auto if_any = [&](auto& file, const char* name) {
      if (file) visit(*file, {name});
    };
    if (csv) visit(*csv, csv->names());
    if_any(hdf5, result_file::kHdf5);
    if (of_digis) {
      visit(of_digis->selected, {result_file::kSelectedDigis});
      visit(of_digis->flagged, {result_file::kFlaggedDigis});
      visit(of_digis->track_hits, {result_file::kTrackHits});
    }
    if_any(selected_events, result_file::kSelectedEvents);
    if_any(originals, result_file::kOriginalEvents);
    if_any(menu, result_file::kMenu);
    if_any(field, result_file::kField);
    if_any(mapping, result_file::kMapping);
    if_any(conditions, result_file::kConditions);
    visit(selected_hits, {result_file::kSelectedHits});
    visit(flagged_hits, {result_file::kFlaggedHits});
    visit(setup, {result_file::kSetup});
    visit(summary, {result_file::kSummary});
  }

  int threads = 1;
  OutputFile summary;  ///< First, as its lock keeps a second writer out of the folder.
  OutputFile setup;
  std::optional<OutputFile> menu, mapping, conditions;
  std::optional<FieldWriter> field;
  std::optional<SelectedEventTable> selected_events;
  std::optional<Originals> originals;
  InputEvents input_events;
  MergingHitWriter selected_hits;
  MergingHitWriter flagged_hits;
  SetAsideFolder set_aside;
  std::optional<CsvTables> csv;
  std::optional<hdf5::ResultFile> hdf5;
  std::optional<DigiFiles> of_digis;
};

ResultWriter::ResultWriter(const std::filesystem::path& folder, const WindowGrid& windows, Legend legend,
                           std::optional<std::int64_t> digi_halo_ns, ResultFormats formats)
    : windows_(windows),
      legend_(std::move(legend)),
      folder_(folder, formats, digi_halo_ns.has_value(), legend_.menu_text),
      totals_{.found = no_counts(legend_)} {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw FileError::from_errno(folder, "create the folder", error.value());
  files_ = std::make_unique<Files>(folder);
  if (folder_.formats().csv) {
    files_->csv.emplace(folder, windows, legend_);
  } else {
    files_->selected_events.emplace(folder / result_file::kSelectedEvents);
  }
  if (folder_.formats().hdf5) files_->hdf5.emplace(folder / result_file::kHdf5, windows, legend_);
  if (!digi_halo_ns) return;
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

void ResultWriter::write_frames() {
  for (MergingHitWriter* hits : files_->hit_tables()) hits->write_frame(kDesignFrame);
  if (files_->of_digis) files_->of_digis->track_hits.write_frame(kAlignedFrame);
}

void ResultWriter::keep_originals(const std::filesystem::path& events) {
  files_->originals.emplace(events, folder_.path() / result_file::kOriginalEvents);
  if (files_->csv) files_->csv->write_originals();
}

void ResultWriter::append(const SliceOutput& slice) { append(slice, entry_of(slice)); }

void ResultWriter::append(const SliceOutput& slice, const LedgerEntry& entry) {
  Files& files = *files_;
  files.learn(slice, totals_.slices == 0);
  EventNotes notes{liveness_of(slice.events, windows_, enter(entry, &slice.events.counts))};
  if (files.originals) notes.originals = files.originals->match(slice);
  if (files.selected_events) files.selected_events->append(slice, windows_, legend_);
  const std::int64_t next_halo_ns = slice.core.end_ns - windows_.halo_ns;
  std::vector<std::function<void()>> jobs{[&] { files.selected_hits.append(slice.selected_hits, next_halo_ns); },
                                          [&] { files.flagged_hits.append(slice.flagged_hits, next_halo_ns); }};
  files.for_each_format([&](auto& tables) { jobs.emplace_back([&] { tables.append(slice, notes); }); });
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
  totals_.add(slice);
}

void ResultWriter::append_lost(const LedgerEntry& entry) {
  if (entry.outcome == Outcome::kDone) throw std::invalid_argument("a slice that is done needs a result");
  enter(entry, nullptr);
}

SetAsideFolder& ResultWriter::set_aside() { return files_->set_aside; }

std::vector<LedgerRow> ResultWriter::enter(const LedgerEntry& entry, const SelectionCounts* counts) {
  std::vector<LedgerRow> rows = totals_.ledger.enter(entry, counts);
  for (const LedgerRow& row : rows) files_->for_each_format([&](auto& tables) { tables.append(row); });
  return rows;
}

void ResultWriter::commit(const RunReport& report) {
  Files& files = *files_;
  const std::string summary = summary_json(totals_, legend_, report);
  const std::filesystem::path& folder = folder_.path();
  const Provenance& provenance = report.provenance;
  if (!folder_.has_the_menu()) files.menu.emplace(folder / result_file::kMenu).write(legend_.menu_text);
  if (!provenance.field.values.empty()) files.field.emplace(folder / result_file::kField, provenance.field);
  if (!provenance.mapping.empty()) files.mapping.emplace(folder / result_file::kMapping).write(provenance.mapping);
  if (!provenance.conditions.empty())
    files.conditions.emplace(folder / result_file::kConditions).write(conditions_text(provenance.conditions));
  files.setup.write(report.provenance.setup.empty() ? "# The run did not record its setup.\n"
                                                    : report.provenance.setup);
  files.summary.write(summary);
  files.for_each_format([&](auto& tables) { tables.add_histograms(totals_.quality.user); });
  if (files.hdf5) files.hdf5->describe(report.provenance, summary);
  using Names = std::vector<std::string>;
  Names all;
  files.for_each([&](auto& file, const Names& names) {
    file.sync();
    all.insert(all.end(), names.begin(), names.end());
  });
  folder_.make_way_for(all);
  files.set_aside.publish();
  files.for_each([](auto& file, const Names& /*names*/) { file.publish(); });
  sync_folder(folder);
}

}  // namespace fles::io
