#include "io/results/csv_tables.hpp"

#include "io/results/result_rows.hpp"

namespace fles::io {
namespace {

constexpr const char* kTracks = "tracks.csv";
// Only a result with detectors behind the tracker has these.
constexpr const char* kIdentities = "identities.csv";
constexpr const char* kRings = "rings.csv";

}  // namespace

CsvTables::CsvTables(const std::filesystem::path& folder, const WindowGrid& windows, const Legend& legend)
    : folder_(folder),
      windows_(windows),
      legend_(legend),
      tracks_(folder / kTracks, kTrackColumns),
      events_(folder / "events.csv", kEventColumns),
      candidates_(folder / "candidates.csv", kCandidateColumns),
      flagged_windows_(folder / "flagged_windows.csv", "window,begin_ns,end_ns"),
      ledger_(folder / "ledger.csv", kLedgerColumns) {}

bool CsvTables::are_in(const std::filesystem::path& folder) {
  std::error_code ignored;
  return std::filesystem::exists(folder / kTracks, ignored);
}

void CsvTables::append(const SliceOutput& slice) {
  if (!std::exchange(has_slices_, true) && slice.input_events.in_use()) {
    tracks_.set_header(std::string(kTrackColumns).append(kInputEventColumn));
    events_.set_header(std::string(kEventColumns).append(kInputEventColumn));
  }
  add_tracks(tracks_, slice.tracks, slice.events, slice.input_events);
  add_events(events_, slice.events, legend_, slice.input_events);
  add_candidates(candidates_, slice.events, legend_);
  for (const auto [window] : slice.tracks.flagged) {
    const TimeRange core = windows_.core(window);
    flagged_windows_.add(window, core.begin_ns, core.end_ns);
    flagged_windows_.end_row();
  }
  if (!slice.identities) return;
  if (!identities_) identities_.emplace(folder_ / kIdentities, kIdentityColumns);
  if (!rings_) rings_.emplace(folder_ / kRings, kRingColumns);
  add_identities(*identities_, slice.tracks, *slice.identities);
  add_rings(*rings_, slice.identities->rings);
}

void CsvTables::append(const LedgerRow& row) { add_ledger_row(ledger_, row); }

void CsvTables::sync() { for_each(&TableWriter::sync); }

void CsvTables::publish() { for_each(&TableWriter::publish); }

std::vector<const char*> CsvTables::absent() const {
  return identities_ ? std::vector<const char*>{} : std::vector{kIdentities, kRings};
}

void CsvTables::for_each(void (TableWriter::*step)()) {
  for (TableWriter* table : {&tracks_, &events_, &candidates_, &flagged_windows_, &ledger_}) (table->*step)();
  for (std::optional<TableWriter>* table : {&identities_, &rings_}) {
    if (table->has_value()) (table->value().*step)();
  }
}

}  // namespace fles::io
