#pragma once

#include <string>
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

/// The id of a track, an event, a candidate or a ring. It fits 63 bits, and is unique within kLongestRunNs. Throws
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

[[nodiscard]] std::string track_header(const Legend& legend);
void add_tracks(TableWriter& file, const WindowGrid& windows, const SliceOutput& slice, const Legend& legend);

[[nodiscard]] std::string event_header(const Legend& legend);
inline constexpr std::string_view kOriginalColumns = ",original_event_id,original_triggers,original_lines";
void add_events(TableWriter& table, const WindowGrid& windows, const SliceOutput& slice, const Legend& legend,
                const EventNotes& notes);

[[nodiscard]] std::string candidate_header(const Legend& legend);
void add_candidates(TableWriter& table, const WindowGrid& windows, const SliceOutput& slice, const Legend& legend);

[[nodiscard]] std::string daughter_header();
void add_daughters(TableWriter& table, const WindowGrid& windows, const Events& events);

inline constexpr std::string_view kIdentityColumns =
    "track_id,species,hit_ids,much_hits,much_layers,much_chi2,trd_hits,trd_chi2,trd_electron,tof_hits,tof_chi2,"
    "tof_t,sigma_tof_t,length,beta,sigma_beta,mass2,sigma_mass2,ring_id,ring_distance,ring_electron";
void add_identities(TableWriter& table, const WindowGrid& windows, const Tracks& tracks, const Identities& identities);

inline constexpr std::string_view kRingColumns = "ring_id,hit_ids,x,y,t,radius,a,b,phi,spread";
void add_rings(TableWriter& table, const WindowGrid& windows, const Rings& rings);

[[nodiscard]] std::string ledger_header(const Legend& legend);
void add_ledger_row(TableWriter& table, const LedgerRow& row, const Legend& legend);

}  // namespace fles::io
