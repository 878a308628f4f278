#pragma once

#include <string_view>

#include "io/results/event_notes.hpp"
#include "io/results/ledger.hpp"
#include "io/results/legend.hpp"
#include "io/text/table_writer.hpp"
#include "reco/data/events.hpp"
#include "reco/data/identities.hpp"
#include "reco/data/input_events.hpp"
#include "reco/data/tracks.hpp"

// The columns of a result's tables, each beside the function that fills them.
namespace fles::io {

/// The id of a track, an event or a ring. It fits 63 bits, and is unique within kLongestRunNs. Throws
/// std::invalid_argument if a very short window has too many.
[[nodiscard]] std::int64_t id_of(const WindowGrid& windows, std::int64_t window, std::uint32_t index);

/// With spaces between them.
[[nodiscard]] std::string names_of_lines(std::uint64_t triggers, const Legend& legend);

/// Foreign words on one line, which no spreadsheet takes for a formula.
[[nodiscard]] std::string harmless(std::string text);

/// Such as "0x1003".
[[nodiscard]] std::string name_of_link(std::uint32_t link);

/// The last column of tracks and events, if the input had events in place of times.
inline constexpr std::string_view kInputEventColumn = ",input_event";

inline constexpr std::string_view kTrackColumns =
    "track_id,hit_ids,event_id,z,x,y,tx,ty,qp,t,sigma_x,sigma_y,sigma_tx,sigma_ty,sigma_qp,sigma_t,"
    "chi2,ndf,momentum_measured,last_z,last_x,last_y,last_tx,last_ty,last_qp,last_t,"
    "charge,mass,dedx,sigma_dedx,species,score,pass";
void add_tracks(TableWriter& file, const WindowGrid& windows, const Tracks& tracks, const Events& events,
                const InputEvents& input);

inline constexpr std::string_view kEventColumns =
    "event_id,x,y,z,t,sigma_x,sigma_y,sigma_z,sigma_t,cov_xy,cov_xz,cov_yz,chi2,ndf,tracks,primaries,candidates,"
    "selected,flagged,triggers,lines,hits_begin_ns,hits_end_ns,live";
inline constexpr std::string_view kOriginalColumns = ",original_event_id,original_triggers,original_lines";
void add_events(TableWriter& table, const WindowGrid& windows, const SliceOutput& slice, const Legend& legend,
                const EventNotes& notes);

inline constexpr std::string_view kCandidateColumns =
    "event_id,channel,pdg,mass,track_ids,sigma_mass,x,y,z,px,py,pz,chi2,ndf,chi2_primary,"
    "decay_length,sigma_decay_length,ctau,sigma_ctau";
void add_candidates(TableWriter& table, const WindowGrid& windows, const Events& events, const Legend& legend);

inline constexpr std::string_view kIdentityColumns =
    "track_id,species,hit_ids,much_hits,much_layers,much_chi2,trd_hits,trd_chi2,trd_electron,tof_hits,tof_chi2,"
    "tof_t,sigma_tof_t,length,beta,sigma_beta,mass2,sigma_mass2,ring_id,ring_distance,ring_electron";
void add_identities(TableWriter& table, const WindowGrid& windows, const Tracks& tracks, const Identities& identities);

inline constexpr std::string_view kRingColumns = "ring_id,hit_ids,x,y,t,radius,a,b,phi,spread";
void add_rings(TableWriter& table, const WindowGrid& windows, const Rings& rings);

inline constexpr std::string_view kLedgerColumns =
    "slice,outcome,begin_ns,end_ns,core_begin_ns,rows,reason,worker,attempts,missing_sources,detail,links";
void add_ledger_row(TableWriter& table, const LedgerRow& row);

}  // namespace fles::io
