#include "io/results/hdf5/result_tables.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <stdexcept>
#include <unordered_map>

#include "io/results/hdf5/table.hpp"
#include "io/results/result_rows.hpp"

namespace fles::io::hdf5 {
namespace {

/// The row in the file of the track, event or ring with this name. An index below zero names none.
template <class Record>
std::int64_t row_of(const Column<Record>& records, std::int64_t before, std::int64_t window, std::int64_t index) {
  if (index < 0) return kNoRow;
  const auto name_of = [](const Record& record) { return std::pair(record.window, std::int64_t{record.index}); };
  return before + (std::ranges::lower_bound(records, std::pair(window, index), {}, name_of) - records.begin());
}

void add_state(const Table<Track>& tracks, const std::string& prefix, TrackState Track::*state) {
  constexpr std::array<const char*, kParameters> kNames{"x", "y", "tx", "ty", "qp", "t"};
  constexpr std::array<std::string_view, kParameters> kUnits{"cm", "cm", kNoUnit, kNoUnit, "1/GeV", "ns"};
  constexpr std::array kValues{&TrackState::x, &TrackState::y, &TrackState::tx, &TrackState::ty, &TrackState::qp};
  tracks.add(prefix + "z", "cm", [&](const Track& track) { return (track.*state).z; });
  for (std::size_t p = 0; p < kValues.size(); ++p) {
    tracks.add(prefix + kNames[p], kUnits[p], [&](const Track& track) { return track.*state.*kValues[p]; });
  }
  tracks.add(prefix + "t_ns", "ns", [&](const Track& track) { return (track.*state).time_ns; });
  tracks.add(prefix + "t_fraction", "ns", [&](const Track& track) { return (track.*state).time_fraction; });
  for (std::size_t b = 0, cell = 0; b < kNames.size(); ++b) {
    for (std::size_t a = 0; a <= b; ++a, ++cell) {
      tracks.add(prefix + "cov_" + kNames[a] + '_' + kNames[b], product_of(kUnits[a], kUnits[b]),
                 [&](const Track& track) { return (track.*state).covariances[cell]; });
    }
  }
}

/// Writes one slice.
class SliceTables {
 public:
  SliceTables(ColumnSink& file, const WindowGrid& windows, const Legend& legend, const SliceOutput& slice,
              const ResultTables::Rows& before)
      : file_(file), windows_(windows), legend_(legend), slice_(slice), before_(before) {}

  void add_tracks() const {
    const Table tracks(file_, "tracks", slice_.tracks.tracks);
    add_ids(tracks, "track_id");
    tracks.add("event_id", [&](const Track& track) {
      return id(track.window, slice_.events.event_of_track.at(tracks.place_of(track)));
    });
    tracks.add("event_row", [&](const Track& track) {
      return event_row(track.window, slice_.events.event_of_track.at(tracks.place_of(track)));
    });
    tracks.add_first_hit(before_.track_hits);
    tracks.add("hit_count", &Track::hit_count);
    tracks.add("chi2", &Track::chi2);
    tracks.add("ndf", &Track::ndf);
    tracks.add("momentum_measured", &Track::momentum_measured);
    add_state(tracks, "", &Track::first);
    add_state(tracks, "last_", &Track::last);
    tracks.add("charge", "e", [](const Track& track) { return std::int32_t{track.charge}; });
    tracks.add("mass", "GeV", &Track::mass);
    tracks.add("dedx", "MeV/cm", &Track::dedx);
    tracks.add("sigma_dedx", "MeV/cm", &Track::sigma_dedx);
    tracks.add("species", &Track::species);
    tracks.add("score", &Track::score);
    tracks.add("pass", &Track::pass);
    const Table at_vertex(file_, "tracks", slice_.events.at_vertex);
    at_vertex.add("primary", [](const TrackAtVertex& track) { return static_cast<std::uint8_t>(track.primary); });
    at_vertex.add(vertex_columns(true));
    add_user_columns(tracks, kUserTracks);
    if (const InputEvents& input = slice_.input_events; input.in_use()) {
      tracks.add("input_event", [&](const Track& track) { return input.number_at(track.first.time_ns); });
    }
    add_hit_ids("track_hits", slice_.tracks.hit_ids);
    if (slice_.from_digis) add_found_hits(slice_.from_digis->track_hits);
  }

  void add_events(const EventNotes& notes) const {
    const Table events(file_, "events", slice_.events.events);
    add_ids(events, "event_id");
    events.add("x", "cm", &Event::x);
    events.add("y", "cm", &Event::y);
    events.add("z", "cm", &Event::z);
    events.add("t_ns", "ns", &Event::time_ns);
    events.add("t_fraction", "ns", &Event::time_fraction);
    events.add("sigma_t", "ns", &Event::sigma_t);
    constexpr std::array kCells{"cov_x_x", "cov_x_y", "cov_y_y", "cov_x_z", "cov_y_z", "cov_z_z"};
    for (std::size_t cell = 0; cell < kCells.size(); ++cell) {
      events.add(kCells[cell], "cm^2", [&](const Event& event) { return event.covariances[cell]; });
    }
    events.add("chi2", &Event::chi2);
    events.add("ndf", &Event::ndf);
    events.add("tracks", &Event::tracks);
    events.add("primaries", &Event::primaries);
    events.add("candidates", &Event::decays);
    events.add("selected", [](const Event& event) { return static_cast<std::uint8_t>(event.selected()); });
    events.add("flagged", &Event::flagged);
    events.add("triggers", &Event::triggers);
    events.add("hits_begin_ns", "ns", [](const Event& event) { return event.hit_times.begin_ns; });
    events.add("hits_end_ns", "ns", [](const Event& event) { return event.hit_times.end_ns; });
    events.add("multiplicity_class", &Event::multiplicity_class);
    events.add(q_vector_columns());
    add_user_columns(events, kUserEvents);
    Table(file_, "events", notes.live).add("live", std::identity());
    if (notes.originals) {
      const Table originals(file_, "events", *notes.originals);
      originals.add("original_row", &SelectedEvent::row);
      originals.add("original_triggers", &SelectedEvent::triggers);
    }
    if (const InputEvents& input = slice_.input_events; input.in_use()) {
      events.add("input_event", [&](const Event& event) { return input.number_at(event.time_ns); });
    }
  }

  /// Returns the rows of candidate_tracks.
  [[nodiscard]] std::int64_t add_candidates() const {
    std::vector<std::int64_t> firsts;
    std::vector<std::int64_t> track_rows, track_ids;
    for (const Decay& decay : slice_.events.decays) {
      firsts.push_back(before_.candidate_tracks + std::ssize(track_rows));
      for (const std::uint32_t index : slice_.events.tracks_of(decay)) {
        track_rows.push_back(row_of(slice_.tracks.tracks, before_.tracks, decay.window, index));
        track_ids.push_back(id(decay.window, index));
      }
    }
    Table(file_, "candidate_tracks", track_rows).add("track_row", std::identity());
    Table(file_, "candidate_tracks", track_ids).add("track_id", std::identity());
    Table(file_, "candidates", firsts).add("first_track", std::identity());

    const Table candidates(file_, "candidates", slice_.events.decays);
    add_ids(candidates, "candidate_id");
    candidates.add("event_id", [&](const Decay& decay) { return id(decay.window, decay.event); });
    candidates.add("event_row", [&](const Decay& decay) { return event_row(decay.window, decay.event); });
    candidates.add("channel_row", &Decay::channel);
    candidates.add("track_count", &Decay::track_count);
    candidates.add("pdg", &Decay::pdg);
    candidates.add("mass", "GeV", &Decay::mass);
    candidates.add("sigma_mass", "GeV", &Decay::sigma_mass);
    candidates.add("x", "cm", &Decay::x);
    candidates.add("y", "cm", &Decay::y);
    candidates.add("z", "cm", &Decay::z);
    candidates.add("px", "GeV", &Decay::px);
    candidates.add("py", "GeV", &Decay::py);
    candidates.add("pz", "GeV", &Decay::pz);
    candidates.add("chi2", &Decay::chi2);
    candidates.add("ndf", &Decay::ndf);
    candidates.add("chi2_primary", &Decay::chi2_primary);
    candidates.add("decay_length", "cm", &Decay::decay_length);
    candidates.add("sigma_decay_length", "cm", &Decay::sigma_decay_length);
    candidates.add("ctau", "cm", &Decay::ctau);
    candidates.add("sigma_ctau", "cm", &Decay::sigma_ctau);
    candidates.add(candidate_columns());
    add_user_columns(candidates, kUserCandidates);
    return std::ssize(track_rows);
  }

  void add_daughters() const {
    std::vector<DecayDaughter> rows;
    std::vector<std::int64_t> candidate_ids, track_ids;
    std::vector<std::uint8_t> numbers;
    for (const Decay& decay : slice_.events.decays) {
      for (std::uint8_t number = 0; const DecayDaughter& daughter : slice_.events.daughters_of(decay)) {
        rows.push_back(daughter);
        candidate_ids.push_back(id(decay.window, decay.index));
        track_ids.push_back(id(decay.window, daughter.track));
        numbers.push_back(number++);
      }
    }
    Table(file_, "daughters", candidate_ids).add("candidate_id", std::identity());
    Table(file_, "daughters", numbers).add("daughter", std::identity());
    Table(file_, "daughters", track_ids).add("track_id", std::identity());
    const Table daughters(file_, "daughters", rows);
    daughters.add("pdg", &DecayDaughter::pdg);
    daughters.add(daughter_columns());
  }

  void add_identities(const Identities& all) const {
    const Table identities(file_, "identities", all.identities);
    const Table tracks(file_, "identities", slice_.tracks.tracks);
    tracks.add("track_id", [&](const Track& track) { return id(track.window, track.index); });
    tracks.add("ring_id",
               [&](const Track& track) { return id(track.window, all.identities.at(tracks.place_of(track)).ring); });
    identities.add("species", &Identity::species);
    identities.add_first_hit(before_.identity_hits);
    identities.add("hit_count", [](const Identity& seen) { return static_cast<std::uint16_t>(seen.hit_count()); });
    identities.add("much_hits", &Identity::much_hits);
    identities.add("much_layers", &Identity::much_layers);
    identities.add("much_chi2", &Identity::much_chi2);
    identities.add("trd_hits", &Identity::trd_hits);
    identities.add("trd_chi2", &Identity::trd_chi2);
    identities.add("trd_electron", &Identity::trd_electron);
    identities.add("tof_hits", &Identity::tof_hits);
    identities.add("tof_chi2", &Identity::tof_chi2);
    identities.add("tof_t_ns", "ns", &Identity::tof_ns);
    identities.add("tof_t_fraction", "ns", &Identity::tof_fraction);
    identities.add("sigma_tof_t", "ns", &Identity::sigma_tof);
    identities.add("length", "cm", &Identity::length);
    identities.add("beta", &Identity::beta);
    identities.add("sigma_beta", &Identity::sigma_beta);
    identities.add("mass2", "GeV^2", &Identity::mass2);
    identities.add("sigma_mass2", "GeV^2", &Identity::sigma_mass2);
    identities.add("ring_row", [&](const Identity& seen) {
      const Track& track = slice_.tracks.tracks.at(identities.place_of(seen));
      return row_of(all.rings.rings, before_.rings, track.window, seen.ring);
    });
    identities.add("ring_distance", "cm", &Identity::ring_distance);
    identities.add("ring_electron", &Identity::ring_electron);
    add_hit_ids("identity_hits", all.hit_ids);
  }

  void add_rings(const Rings& all) const {
    const Table rings(file_, "rings", all.rings);
    add_ids(rings, "ring_id");
    rings.add_first_hit(before_.ring_hits);
    rings.add("hit_count", &Ring::hit_count);
    rings.add("x", "cm", &Ring::x);
    rings.add("y", "cm", &Ring::y);
    rings.add("t_ns", "ns", &Ring::time_ns);
    rings.add("t_fraction", "ns", &Ring::time_fraction);
    rings.add("radius", "cm", &Ring::radius);
    rings.add("a", "cm", &Ring::a);
    rings.add("b", "cm", &Ring::b);
    rings.add("phi", "rad", &Ring::phi);
    rings.add("spread", "cm", &Ring::spread);
    add_hit_ids("ring_hits", all.hit_ids);
  }

 private:
  [[nodiscard]] std::int64_t id(std::int64_t window, std::int64_t index) const {
    return index < 0 ? kNoRow : id_of(windows_, window, static_cast<std::uint32_t>(index));
  }

  template <class Row>
  void add_ids(const Table<Row>& table, const char* name) const {
    table.add(name, [&](const Row& row) { return id(row.window, row.index); });
    table.add("window", &Row::window);
    table.add("index", &Row::index);
  }

  template <class Row>
  void add_user_columns(const Table<Row>& table, const UserTable& user) const {
    for (std::size_t column = 0; const std::string& name : user.names(legend_)) {
      table.add(name, [&](const Row& row) { return user.row(legend_, slice_, table.place_of(row))[column]; });
      ++column;
    }
  }

  [[nodiscard]] std::int64_t event_row(std::int64_t window, std::int64_t index) const {
    return row_of(slice_.events.events, before_.events, window, index);
  }

  void add_hit_ids(const std::string& table, const Column<std::uint64_t>& ids) const {
    Table(file_, table, ids).add("hit_id", std::identity());
  }

  /// Hits that were made from digis are in no input, so their ids alone would say nothing.
  void add_found_hits(const Hits& hits) const {
    std::unordered_map<std::uint64_t, std::size_t> row_of_id(hits.size());
    for (std::size_t row = 0; row < hits.size(); ++row) row_of_id.emplace(hits.id[row], row);
    std::vector<std::size_t> rows;
    for (const std::uint64_t id : slice_.tracks.hit_ids) {
      const auto found = row_of_id.find(id);
      if (found == row_of_id.end()) throw std::invalid_argument("a result lacks the hit " + std::to_string(id));
      rows.push_back(found->second);
    }
    const Table table(file_, "track_hits", rows);
    const auto add = [&](const char* name, std::string_view unit, const auto& column) {
      table.add(name, unit, [&](std::size_t row) { return column[row]; });
    };
    add("station", kNoUnit, hits.station);
    add("x", "cm", hits.x);
    add("y", "cm", hits.y);
    add("z", "cm", hits.z);
    add("t_ns", "ns", hits.time_ns);
    add("t_fraction", "ns", hits.time_fraction);
    add("dx", "cm", hits.dx);
    add("dy", "cm", hits.dy);
    add("dxy", "cm^2", hits.dxy);
    add("dt", "ns", hits.dt);
  }

  ColumnSink& file_;
  const WindowGrid& windows_;
  const Legend& legend_;
  const SliceOutput& slice_;
  const ResultTables::Rows& before_;
};

}  // namespace

ResultTables::ResultTables(ColumnSink& file, const WindowGrid& windows, const Legend& legend)
    : file_(file), windows_(windows), legend_(legend) {
  // A run without slices has the same columns as any other.
  append(SliceOutput{}, {});
}

void ResultTables::add_histograms(const std::vector<Histogram>& histograms) {
  const std::vector<HistogramBin> bins = bins_of(legend_, histograms);
  if (bins.empty()) return;
  const Table table(file_, "histograms", bins);
  table.add_texts("name", &HistogramBin::name);
  table.add("low", &HistogramBin::low);
  table.add("high", &HistogramBin::high);
  table.add("count", &HistogramBin::count);
}

void ResultTables::add_names() {
  Table(file_, "channels", legend_.channels).add_texts("name", &Legend::Channel::name);
  const Table lines(file_, "lines", legend_.lines);
  lines.add_texts("name", &Legend::Line::name);
  lines.add("prescale", &Legend::Line::prescale);
}

void ResultTables::append(const SliceOutput& slice, const EventNotes& notes) {
  const SliceTables tables(file_, windows_, legend_, slice, before_);
  tables.add_tracks();
  tables.add_events(notes);
  before_.candidate_tracks += tables.add_candidates();
  tables.add_daughters();
  const Table flagged(file_, "flagged_windows", slice.tracks.flagged);
  flagged.add("window", &FlaggedWindow::window);
  flagged.add("begin_ns", "ns", [&](FlaggedWindow row) { return windows_.core(row.window).begin_ns; });
  flagged.add("end_ns", "ns", [&](FlaggedWindow row) { return windows_.core(row.window).end_ns; });
  if (const auto& identities = slice.identities) {
    tables.add_identities(*identities);
    tables.add_rings(identities->rings);
    before_.identity_hits += std::ssize(identities->hit_ids);
    before_.rings += std::ssize(identities->rings.rings);
    before_.ring_hits += std::ssize(identities->rings.hit_ids);
  }
  before_.tracks += std::ssize(slice.tracks.tracks);
  before_.track_hits += std::ssize(slice.tracks.hit_ids);
  before_.events += std::ssize(slice.events.events);
}

}  // namespace fles::io::hdf5
