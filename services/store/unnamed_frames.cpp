#include "services/store/unnamed_frames.hpp"

#include <array>

#include "proto/tables.hpp"

// These texts describe files that exist, so they never change.

namespace fles::farm {
namespace {

constexpr const char* kOldTracks =
    "window:i8 first_hit:u8 index:u4 hit_count:u2 momentum_measured:u2 chi2:f4 ndf:i4 "
    "z:f4 x:f4 y:f4 tx:f4 ty:f4 qp:f4 covariances:f4[21] time_fraction:f4 time_ns:i8 "
    "last_z:f4 last_x:f4 last_y:f4 last_tx:f4 last_ty:f4 last_qp:f4 last_covariances:f4[21] last_time_fraction:f4 "
    "last_time_ns:i8";
constexpr const char* kOldEvents =
    "window:i8 index:u4 flagged:u4 triggers:u8 hits_begin_ns:i8 hits_end_ns:i8 time_ns:i8 time_fraction:f4 sigma_t:f4 "
    "x:f4 y:f4 z:f4 covariances:f4[6] chi2:f4 ndf:f4 tracks:u4 primaries:u4 candidates:u4";
constexpr const char* kOldCandidates =
    "window:i8 first_track:u8 event:u4 channel:u2 track_count:u2 pdg:i4 ndf:i4 chi2:f4 mass:f4 sigma_mass:f4 "
    "x:f4 y:f4 z:f4 px:f4 py:f4 pz:f4 chi2_primary:f4 decay_length:f4 sigma_decay_length:f4 ctau:f4 sigma_ctau:f4";
constexpr const char* kOldIdentities =
    "first_hit:u8 much_hits:u1 trd_hits:u1 tof_hits:u1 much_layers:u1 ring:i4 much_chi2:f4 trd_chi2:f4 tof_chi2:f4 "
    "trd_electron:f4 ring_distance:f4 ring_electron:f4 tof_ns:i8 tof_fraction:f4 sigma_tof:f4 length:f4 beta:f4 "
    "sigma_beta:f4 mass2:f4 sigma_mass2:f4 species:u4";
constexpr const char* kOldRings =
    "window:i8 first_hit:u8 index:u4 hit_count:u4 time_ns:i8 time_fraction:f4 x:f4 y:f4 radius:f4 a:f4 b:f4 phi:f4 "
    "spread:f4";
constexpr std::array kOldHitColumns{"id:u8",      "station:u1",       "x:f4",   "y:f4",  "z:f4",
                                    "time_ns:i8", "time_fraction:f4", "dx:f4",  "dy:f4", "dxy:f4",
                                    "dt:f4",      "front:i8",         "back:i8"};
constexpr std::array kOldDigiColumns{"time_ns:i8", "address:u4", "channel:u4", "charge:u2"};

struct FrameNamer {
  proto::FrameLayouts& layouts;

  void add(const char* table, const char* columns) const {
    proto::FrameLayout& layout = *layouts.Add();
    layout.set_table(table);
    layout.set_columns(columns);
  }

  void add_hits(const char* table, bool deposits) const {
    for (const char* column : kOldHitColumns) add(table, column);
    if (deposits) add(table, "deposit:f4");
  }

  void add_digis(const char* table) const {
    for (const char* column : kOldDigiColumns) add(table, column);
  }
};

void name_result_frames(proto::SliceResult& result) {
  const FrameNamer names{*result.mutable_frames()};
  names.add("tracks", kOldTracks);
  names.add("track_hits", "hit_id:u8");
  names.add("flagged_windows", "window:i8");
  names.add("events", kOldEvents);
  names.add("tracks", "event:i4");
  names.add("candidates", kOldCandidates);
  names.add("candidate_tracks", "track:u4");
  names.add_hits("flagged_hits", result.deposits());
  names.add_hits("selected_hits", result.deposits());
  if (result.has_hit_finding()) {
    result.mutable_hit_finding()->set_digis(result.slice().hits());
    names.add_hits("hits", result.deposits());
    names.add_digis("flagged_digis");
    names.add_digis("selected_digis");
  }
  if (!result.has_identification_seconds()) return;
  names.add("identities", kOldIdentities);
  names.add("identity_hits", "hit_id:u8");
  names.add("rings", kOldRings);
  names.add("ring_hits", "hit_id:u8");
}

}  // namespace

void name_frames(proto::Record& record, std::size_t frames) {
  if (frames == 0) return;
  if (record.has_result() && record.result().frames().empty()) name_result_frames(*record.mutable_result());
  if (!record.has_lost() || !record.lost().frames().empty()) return;
  const FrameNamer names{*record.mutable_lost()->mutable_frames()};
  frames == kOldDigiColumns.size() ? names.add_digis("digis") : names.add_hits("hits", frames > kOldHitColumns.size());
}

}  // namespace fles::farm
