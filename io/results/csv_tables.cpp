#include "io/results/csv_tables.hpp"

#include "io/results/measured_columns.hpp"
#include "io/results/result_folder.hpp"

namespace fles::io {

CsvTables::CsvTables(const std::filesystem::path& folder, const WindowGrid& windows, const Legend& legend)
    : folder_(folder),
      windows_(windows),
      legend_(legend),
      event_columns_(event_header(legend)),
      tracks_(folder / result_file::kTracks, track_header(legend)),
      events_(folder / result_file::kEvents, event_columns_),
      candidates_(folder / result_file::kCandidates, candidate_header(legend)),
      daughters_(folder / result_file::kDaughters, daughter_header()),
      flagged_windows_(folder / result_file::kFlaggedWindows, "window,begin_ns,end_ns"),
      ledger_(folder / result_file::kLedger, ledger_header(legend)) {}

void CsvTables::append(const SliceOutput& slice, const EventNotes& notes) {
  if (!std::exchange(has_slices_, true) && slice.input_events.in_use()) {
    tracks_.set_header(track_header(legend_).append(kInputEventColumn));
    events_.set_header(event_columns_.append(kInputEventColumn));
  }
  add_tracks(tracks_, windows_, slice, legend_);
  add_events(events_, windows_, slice, legend_, notes);
  add_candidates(candidates_, windows_, slice, legend_);
  add_daughters(daughters_, windows_, slice.events);
  for (const auto [window] : slice.tracks.flagged) {
    const TimeRange core = windows_.core(window);
    flagged_windows_.add(window, core.begin_ns, core.end_ns);
    flagged_windows_.end_row();
  }
  if (!slice.identities) return;
  if (!identities_) identities_.emplace(folder_ / result_file::kIdentities, kIdentityColumns);
  if (!rings_) rings_.emplace(folder_ / result_file::kRings, kRingColumns);
  add_identities(*identities_, windows_, slice.tracks, *slice.identities);
  add_rings(*rings_, windows_, slice.identities->rings);
}

void CsvTables::append(const LedgerRow& row) { add_ledger_row(ledger_, row, legend_); }

void CsvTables::add_histograms(const std::vector<Histogram>& histograms) {
  for (const auto& [name, low, high, count] : bins_of(legend_, histograms)) {
    if (!histograms_) histograms_.emplace(folder_ / result_file::kHistograms, "name,low,high,count");
    histograms_->add_text(harmless(name));
    histograms_->add(low, high, count);
    histograms_->end_row();
  }
}

void CsvTables::sync() { for_each(&TableWriter::sync); }

void CsvTables::publish() { for_each(&TableWriter::publish); }

std::vector<std::string> CsvTables::names() const {
  std::vector<std::string> names{result_file::kTracks,    result_file::kEvents,         result_file::kCandidates,
                                 result_file::kDaughters, result_file::kFlaggedWindows, result_file::kLedger};
  if (identities_) names.insert(names.end(), {result_file::kIdentities, result_file::kRings});
  if (histograms_) names.emplace_back(result_file::kHistograms);
  return names;
}

void CsvTables::for_each(void (TableWriter::*step)()) {
  for (TableWriter* table : {&tracks_, &events_, &candidates_, &daughters_, &flagged_windows_, &ledger_})
    (table->*step)();
  for (std::optional<TableWriter>* table : {&identities_, &rings_, &histograms_}) {
    if (table->has_value()) (table->value().*step)();
  }
}

}  // namespace fles::io
