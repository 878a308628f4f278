#include "qa/result.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>
#include <string>

#include "io/files/file_error.hpp"
#include "io/setup/menu_file.hpp"
#include "io/text/table_reader.hpp"
#include "qa/hit_matching.hpp"

namespace fles::qa {
namespace {

constexpr const char* kIdentitiesFile = "identities.csv";

/// The commonest of some indices, and how often it occurs. Of equally common ones, the lowest.
std::pair<Index, std::size_t> commonest(List<Index> votes) {
  std::ranges::sort(votes);
  std::pair<Index, std::size_t> best{kNobody, 0};
  for (auto run = votes.begin(); run != votes.end();) {
    const auto end = std::upper_bound(run, votes.end(), *run);
    if (static_cast<std::size_t>(end - run) > best.second) best = {*run, end - run};
    run = end;
  }
  return best;
}

std::vector<std::string_view> words_of(std::string_view list) {
  std::vector<std::string_view> words;
  while (!(list = io::trimmed(list)).empty()) {
    words.push_back(list.substr(0, list.find(' ')));
    list.remove_prefix(words.back().size());
  }
  return words;
}

/// In results of release 0.1.0, ids of tracks and events may pass 64 bits. So they stay text.
class Names {
 public:
  explicit Names(const char* kind) : kind_(kind) {}

  void add(const io::TableReader& table, std::size_t column) {
    const std::string_view name = table.text(column);
    if (!rows_.emplace(name, static_cast<Index>(rows_.size())).second)
      table.fail(kind_ + std::string(name) + " appears twice");
  }
  [[nodiscard]] Index find(const io::TableReader& table, std::string_view name) const {
    const auto row = rows_.find(name);
    if (row == rows_.end()) table.fail("the result has no " + kind_ + std::string(name));
    return row->second;
  }

 private:
  std::string kind_;
  std::pmr::map<std::pmr::string, Index, std::less<>> rows_;  ///< In order, so that neighbours share pages.
};

class Reader {
 public:
  Reader(Result& result, const Truth& truth) : result_(result), truth_(truth) {}

  void read_events() {
    enum Name : std::size_t { kId, kTriggers, kTrackCount, kPrimaryCount, kVertex, kTime = kVertex + 3, kSigmas };
    for (io::TableReader table(path_of("events.csv"), {"event_id", "triggers", "tracks", "primaries", "x", "y", "z",
                                                       "t", "sigma_x", "sigma_y", "sigma_z", "sigma_t"});
         table.next_row();) {
      events_.add(table, kId);
      FoundEvent& event = result_.events.emplace_back();
      event.id = table.text(kId);
      for (std::size_t i = 0; i < event.vertex.size(); ++i) {
        event.vertex[i] = coordinate(table, kVertex + i, kTime);
        if (!std::isfinite(event.vertex[i])) table.reject(kVertex + i, "a finite number");
        event.sigma[i] = table.get<double>(kSigmas + i);
      }
      event.triggers = table.get<std::uint64_t>(kTriggers);
      event.values[kTracks] = table.get<float>(kTrackCount);
      event.values[kPrimaries] = table.get<float>(kPrimaryCount);
    }
    require_rows("events.csv", result_.events.size(), result_.summary.events);
  }

  void read_tracks(const RowIndex& hits) {
    enum Name : std::size_t { kId, kHitIds, kEvent, kZ, kChi2, kNdf, kMeasured, kState, kTime = kState + 5, kSigmas };
    for (io::TableReader table(path_of("tracks.csv"), {"track_id", "hit_ids", "event_id", "z", "chi2", "ndf",
                                                       "momentum_measured", "x", "y", "tx", "ty", "qp", "t", "sigma_x",
                                                       "sigma_y", "sigma_tx", "sigma_ty", "sigma_qp", "sigma_t"});
         table.next_row();) {
      tracks_.add(table, kId);
      FoundTrack& track = result_.tracks.emplace_back();
      track.id = table.text(kId);
      track.hits = hits_of(table, kHitIds, hits);
      if (track.hits.empty()) table.reject(kHitIds, "a list of hit ids");
      for (const Index hit : track.hits) {
        if (!truth_.is_in_tracker(hit)) fail_for_place(table, hit, "the tracker");
      }
      if (table.text(kEvent) != "-1") track.event = events_.find(table, table.text(kEvent));
      track.z = table.get<double>(kZ);
      for (std::size_t i = 0; i < track.state.size(); ++i) {
        track.state[i] = coordinate(table, kState + i, kTime);
        track.sigma[i] = table.get<double>(kSigmas + i);
      }
      track.chi2 = table.get<double>(kChi2);
      const auto ndf = table.get<std::int64_t>(kNdf);
      if (std::abs(ndf) > kParameters * std::ssize(track.hits)) table.reject(kNdf, "possible for so few hits");
      track.ndf = static_cast<int>(ndf);
      track.momentum_measured = table.get<std::int64_t>(kMeasured) != 0;
      match(track);
    }
    require_rows("tracks.csv", result_.tracks.size(), result_.summary.tracks);
  }

  void read_candidates() {
    enum Name : std::size_t { kEvent, kChannel, kPdg, kTrackIds, kNumbers, kId = kNumbers + 11, kFirstOptional };
    std::vector<std::string> optional{"candidate_id"};
    std::vector<Variable> variables;
    for (int variable = kOfCandidate.first; variable < kOfCandidate.end; ++variable) {
      if (variable == kMass || variable == kChi2Primary || variable == kDecayLength || variable == kCtau) continue;
      optional.emplace_back(name_of(variables.emplace_back(static_cast<Variable>(variable))));
    }
    const std::vector<Channel>& channels = result_.menu.channels;
    for (io::TableReader table(path_of("candidates.csv"),
                               {"event_id", "channel", "pdg", "track_ids", "mass", "sigma_mass", "px", "py", "pz",
                                "chi2", "ndf", "chi2_primary", "decay_length", "sigma_decay_length", "ctau"},
                               optional);
         table.next_row();) {
      const auto channel = std::ranges::find(channels, table.text(kChannel), &Channel::name);
      if (channel == channels.end()) table.reject(kChannel, "in menu.toml");
      FoundDecay& decay = result_.candidates.emplace_back();
      decay.event = events_.find(table, table.text(kEvent));
      decay.channel = static_cast<Index>(channel - channels.begin());
      decay.anti = table.get<std::int64_t>(kPdg) != channel->pdg;
      decay.mass = table.get<double>(kNumbers);
      if (!std::isfinite(decay.mass)) table.reject(kNumbers, "a finite number");
      for (const std::string_view name : words_of(table.text(kTrackIds))) {
        decay.particles.push_back(result_.tracks[tracks_.find(table, name)].particle);
      }
      std::ranges::sort(decay.particles);
      decay.values = values_of(table, kNumbers, channel->mass);
      decay.id = table.has(kId) ? std::string(table.text(kId)) : std::to_string(result_.candidates.size() - 1);
      for (std::size_t column = kFirstOptional; const Variable variable : variables) {
        if (table.has(column) && !std::isnan(table.get<float>(column)))
          decay.values[variable] = table.get<float>(column);
        ++column;
      }
    }
    require_rows("candidates.csv", result_.candidates.size(), result_.summary.candidates);
  }

  void read_rings(const RowIndex& rows) {
    enum Name : std::size_t { kId, kHitIds, kTime, kShape };
    for (io::TableReader table(path_of("rings.csv"), {"ring_id", "hit_ids", "t", "x", "y", "radius", "a", "b", "phi"});
         table.next_row();) {
      rings_.add(table, kId);
      const List<Index> hits = hits_of(table, kHitIds, rows);
      if (hits.empty()) table.reject(kHitIds, "a list of hit ids");
      for (const Index hit : hits) {
        if (!truth_.is_in(Detector::kRich, hit)) fail_for_place(table, hit, "the RICH");
      }
      const auto shape = [&](std::size_t i) { return table.get<double>(kShape + i); };
      const Index particle = owner_of(hits, kLeastRingPurity);
      result_.rings.push_back({shape(0), shape(1), truth_.since_epoch(table.get<Time>(kTime)), shape(2), shape(3),
                               shape(4), shape(5), particle});
      if (particle != kNobody) result_.has_ring[particle] = true;
    }
  }

  void read_identities(const RowIndex& rows) {
    enum Name : std::size_t { kId, kSpecies, kHitIds, kTrd, kBeta, kMass2, kSigma, kRing, kDistance, kRingChi2 };
    Names seen("track ");
    std::size_t count = 0;
    for (io::TableReader table(path_of(kIdentitiesFile),
                               {"track_id", "species", "hit_ids", "trd_electron", "beta", "mass2", "sigma_mass2",
                                "ring_id", "ring_distance", "ring_electron"});
         table.next_row(); ++count) {
      seen.add(table, kId);
      FoundTrack& track = result_.tracks[tracks_.find(table, table.text(kId))];
      track.identity = {.species = species_of(table, kSpecies),
                        .trd_electron = table.get<double>(kTrd),
                        .has_mass = table.get<double>(kBeta) != 0,
                        .mass2 = table.get<double>(kMass2),
                        .sigma_mass2 = table.get<double>(kSigma),
                        .ring = table.text(kRing) == "-1" ? kNobody : rings_.find(table, table.text(kRing)),
                        .ring_distance = table.get<double>(kDistance),
                        .ring_electron = table.get<double>(kRingChi2)};
      for (const Index hit : hits_of(table, kHitIds, rows)) {
        const DownstreamLayer* const layer = truth_.setup.layer_at(truth_.hits[hit].station);
        if (layer == nullptr || layer->detector == Detector::kRich) fail_for_place(table, hit, "the MuCh, TRD or TOF");
        Attached& attached = track.identity.attached.at(static_cast<std::size_t>(layer->detector));
        ++attached.hits;
        attached.own += static_cast<int>(std::ranges::count(truth_.owners_of(hit), track.particle));
      }
    }
    require_rows(kIdentitiesFile, count, result_.summary.tracks);
  }

  /// Another set of the same size has all the ids, but its hits lie elsewhere.
  void require_tracks_on_hits() const {
    constexpr double kFar = 1;  // cm
    constexpr double kFarSigmas = 10;
    const auto is_astray = [&](const FoundTrack& track) {
      const Index hit = track.hits.front();
      const List<Hit>& hits = truth_.hits;
      return std::hypot(track.state[kX] - hits[hit].x, track.state[kY] - hits[hit].y, track.z - hits[hit].z) > kFar ||
             std::abs(track.state[kT] - truth_.time_of(hit)) > kFarSigmas * hits[hit].dt;
    };
    const auto astray = std::ranges::count_if(result_.tracks, is_astray);
    if (2 * astray <= std::ssize(result_.tracks)) return;
    throw io::FileError(result_.folder, foreign() + std::to_string(astray) + " of its " +
                                            std::to_string(result_.tracks.size()) + " tracks lie far from their hits");
  }

  void elect_leaders() {
    List<List<Index>> votes(result_.events.size());
    for (const FoundTrack& track : result_.tracks) {
      if (!track.counts || track.particle == kNobody || track.event == kNobody) continue;
      votes[track.event].push_back(truth_.particles[track.particle].collision);
    }
    for (std::size_t row = 0; row < votes.size(); ++row) {
      FoundEvent& event = result_.events[row];
      event.matched = votes[row].size();
      std::tie(event.leader, event.from_leader) = commonest(std::move(votes[row]));
    }
  }

  [[nodiscard]] std::string foreign() const { return "the result was not made from " + truth_.folder.string() + ": "; }

 private:
  [[nodiscard]] std::filesystem::path path_of(const char* name) const {
    return find_table(result_.folder, name).value_or(result_.folder / name);
  }

  void require_rows(const char* name, std::size_t rows, std::size_t stated) const {
    if (rows == stated) return;
    throw io::FileError(path_of(name),
                        "it has " + std::to_string(rows) + " rows, but summary.json counts " + std::to_string(stated));
  }

  [[nodiscard]] double coordinate(const io::TableReader& table, std::size_t column, std::size_t time_column) const {
    return column == time_column ? truth_.since_epoch(table.get<Time>(column)) : table.get<double>(column);
  }

  [[nodiscard]] List<Index> hits_of(const io::TableReader& table, std::size_t column, const RowIndex& rows) const {
    List<Index> hits;
    for (const std::string_view word : words_of(table.text(column))) {
      std::uint64_t id = 0;
      if (!io::parse_number(word, id)) table.reject(column, "a list of hit ids with spaces between them");
      hits.push_back(rows.find(id));
      if (hits.back() == kNobody) table.fail(foreign() + "the set has no hit " + std::to_string(id));
    }
    std::ranges::sort(hits, {}, [&](Index hit) { return std::pair(truth_.hits[hit].z, hit); });
    hits.erase(std::unique(hits.begin(), hits.end()), hits.end());
    return hits;
  }

  [[noreturn]] void fail_for_place(const io::TableReader& table, Index hit, const char* place) const {
    table.fail(foreign() + "the set's hit " + std::to_string(truth_.hits[hit].id) + " is not in " + place);
  }

  /// The particle that made this share of the hits, or kNobody.
  [[nodiscard]] Index owner_of(const List<Index>& hits, double share) const {
    List<Index> votes;
    for (const Index hit : hits) {
      for (const Index owner : truth_.owners_of(hit)) votes.push_back(owner);
    }
    const auto [particle, own] = commonest(std::move(votes));
    return static_cast<double>(own) < share * static_cast<double>(hits.size()) ? kNobody : particle;
  }

  void match(FoundTrack& track) {
    std::uint64_t stations = 0;
    for (const Index hit : track.hits) stations |= std::uint64_t{1} << truth_.hits[hit].station;
    track.counts = std::popcount(stations) >= kLeastStations;
    track.particle = owner_of(track.hits, kLeastPurity);
    if (track.counts && track.particle != kNobody) result_.found[track.particle] = true;
  }

  static std::uint32_t species_of(const io::TableReader& table, std::size_t column) {
    std::uint32_t species = 0;
    for (const std::string_view word : words_of(table.text(column))) {
      const auto* const known = std::ranges::find(kSpeciesNames, word, &SpeciesName::name);
      if (known == kSpeciesNames.end()) table.reject(column, "a list of e, mu, pi, k, p, d, t, he3 and he4");
      species |= std::uint64_t{1} << (known - kSpeciesNames.begin());
    }
    return species;
  }

  /// Those that follow from the columns which every release has. In single precision, as the selection has them.
  static Values values_of(const io::TableReader& table, std::size_t first, float nominal_mass) {
    std::array<float, 11> cells{};
    for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = table.get<float>(first + i);
    const auto [mass, sigma_mass, px, py, pz, chi2, ndf, chi2_primary, length, sigma_length, ctau] = cells;
    Values values{};
    values.fill(std::numeric_limits<float>::quiet_NaN());
    values[kP] = std::hypot(px, py, pz);
    values[kPt] = std::hypot(px, py);
    values[kChi2Ndf] = chi2 / ndf;
    values[kChi2Primary] = chi2_primary;
    values[kMass] = mass;
    values[kMassPull] = (mass - nominal_mass) / sigma_mass;
    values[kDecayLength] = length;
    values[kDecaySignificance] = length / sigma_length;
    values[kCtau] = ctau;
    return values;
  }

  Result& result_;
  const Truth& truth_;
  Names events_{"event "};
  Names tracks_{"track "};
  Names rings_{"ring "};
};

}  // namespace

Result::Result(const std::filesystem::path& out, const Truth& truth)
    : folder(out),
      summary(read_summary(out)),
      found(truth.particles.size()),
      identified(find_table(out, kIdentitiesFile).has_value()),
      has_ring(found.size()) {
  if (!summary.keeps_all) {
    throw io::FileError(out,
                        "the result keeps only the selected events, so all others would count as lost; "
                        "make it again with --keep all");
  }
  Reader reader(*this, truth);
  const bool has_other_hits = summary.from_digis && is_calibrated_anew(truth, out);
  if (!has_other_hits && summary.hits != truth.hits.size() && (identified || summary.hits != truth.tracker_hits)) {
    throw io::FileError(out, reader.foreign() + "it counts " + std::to_string(summary.hits) +
                                 " hits, and the set has " + std::to_string(truth.hits.size()) +
                                 (summary.from_digis ? "; digis give the set's hits only with the set's setup" : ""));
  }
  menu = io::read_menu({.file = out / "menu.toml"}).menu;
  reader.read_events();
  const RowIndex by_finder_id = has_other_hits       ? nearest_hits(truth, out)
                                : summary.from_digis ? truth.hits_by_finder_id(out)
                                                     : RowIndex();
  const RowIndex& hits = summary.from_digis ? by_finder_id : truth.hits_by_id;
  reader.read_tracks(hits);
  reader.require_tracks_on_hits();
  if (identified) {
    reader.read_rings(hits);
    reader.read_identities(hits);
  }
  reader.read_candidates();
  reader.elect_leaders();
}

List<Tracked> tracked_particles(const Truth& truth, const Result& result) {
  List<const FoundTrack*> longest(truth.particles.size());
  for (const FoundTrack& track : result.tracks) {
    if (!track.counts || track.particle == kNobody) continue;
    const FoundTrack*& best = longest[track.particle];
    if (best == nullptr || track.hits.size() > best->hits.size()) best = &track;
  }
  List<Tracked> tracked;
  for (std::size_t i = 0; i < longest.size(); ++i) {
    if (longest[i] != nullptr) tracked.push_back({&truth.particles[i], longest[i]});
  }
  return tracked;
}

}  // namespace fles::qa
