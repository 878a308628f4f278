#include "io/result_writer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <system_error>

#include "io/file_error.hpp"
#include "io/hit_writer.hpp"
#include "io/output_file.hpp"
#include "io/text/table_writer.hpp"

namespace fles::io {
namespace {

constexpr std::string_view kTrackColumns =
    "track_id,hit_ids,event_id,z,x,y,tx,ty,qp,t,sigma_x,sigma_y,sigma_tx,sigma_ty,sigma_qp,sigma_t,"
    "chi2,ndf,momentum_measured,last_z,last_x,last_y,last_tx,last_ty,last_qp,last_t";
constexpr int kNoEvent = -1;

void add_state(TableWriter& table, const TrackState& state) {
  table.add(state.z, state.x, state.y, state.tx, state.ty, state.qp, state.time());
}

void add_track(TableWriter& table, const Track& track, std::span<const std::uint64_t> hit_ids) {
  table.add(Int128{track.window} * kTrackIdsPerWindow + track.index);
  table.add_list(hit_ids);
  table.add(kNoEvent);
  add_state(table, track.first);
  for (const Parameter p : {kX, kY, kTx, kTy, kQp, kT}) table.add(std::sqrt(track.first.covariance(p, p)));
  table.add(track.chi2, track.ndf, track.momentum_measured);
  add_state(table, track.last);
  table.end_row();
}

}  // namespace

Hits flagged_hits(const Hits& hits, const Tracks& tracks, const WindowGrid& windows) {
  if (tracks.flagged.empty()) return {};
  Hits kept;
  for (std::size_t row = 0; row < hits.size(); ++row) {
    const std::int64_t ns = hits.time_ns[row];
    const auto first =
        std::ranges::lower_bound(tracks.flagged, windows.window_at(ns - windows.halo_ns), {}, &FlaggedWindow::window);
    if (first != tracks.flagged.end() && first->window <= windows.window_at(ns + windows.halo_ns)) {
      kept.push_back(hits[row]);
    }
  }
  return sorted_by_time(kept);
}

struct ResultWriter::Files {
  explicit Files(const std::filesystem::path& folder)
      : tracks(folder / "tracks.csv", kTrackColumns),
        flagged_windows(folder / "flagged_windows.csv", "window,begin_ns,end_ns"),
        flagged_hits(folder / "flagged_hits.csv"),
        summary(folder / "summary.json") {}

  TableWriter tracks;
  TableWriter flagged_windows;
  HitWriter flagged_hits;
  OutputFile summary;
  /// The halos of flagged windows overlap, also from one slice to the next, and no hit may be written twice.
  std::int64_t hits_kept_until_ns = std::numeric_limits<std::int64_t>::min();
};

ResultWriter::ResultWriter(const std::filesystem::path& folder, const WindowGrid& windows) : windows_(windows) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw FileError::from_errno(folder, "create the folder", error.value());
  files_ = std::make_unique<Files>(folder);
}

ResultWriter::~ResultWriter() = default;

void ResultWriter::append(const Tracks& tracks, const Hits& hits) {
  for (const Track& track : tracks.tracks) add_track(files_->tracks, track, tracks.hits_of(track));

  const Hits raw = flagged_hits(hits, tracks, windows_);
  for (std::size_t row = 0; row < raw.size(); ++row) {
    if (raw.time_ns[row] >= files_->hits_kept_until_ns) files_->flagged_hits.append(raw[row]);
  }
  for (const auto [window] : tracks.flagged) {
    const TimeRange core = windows_.core(window);
    files_->flagged_windows.add(window, core.begin_ns, core.end_ns);
    files_->flagged_windows.end_row();
    files_->hits_kept_until_ns = windows_.with_halo(core).end_ns;
  }

  ++totals_.slices;
  totals_.windows += tracks.windows;
  totals_.windows_flagged += tracks.flagged.size();
  totals_.hits += tracks.hits;
  totals_.hits_masked += tracks.hits_masked;
  totals_.tracks += tracks.tracks.size();
}

void ResultWriter::commit(const RunReport& report) {
  Files& files = *files_;
  files.summary.write(summary_json(totals_, report));
  files.tracks.sync();
  files.flagged_windows.sync();
  files.flagged_hits.sync();
  files.summary.sync();

  // summary.json vouches for the tables beside it, so it must not be there while they are of two runs.
  std::error_code error;
  std::filesystem::remove(files.summary.path(), error);
  if (error) throw FileError::from_errno(files.summary.path(), "replace", error.value());
  files.tracks.publish();
  files.flagged_windows.publish();
  files.flagged_hits.publish();
  files.summary.publish();
  sync_folder(files.summary.path().parent_path());
}

}  // namespace fles::io
