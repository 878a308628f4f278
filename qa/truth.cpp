#include "qa/truth.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <string>
#include <utility>

#include "io/files/file_error.hpp"
#include "io/hits/hit_reader.hpp"
#include "io/setup/setup_file.hpp"
#include "io/text/table_reader.hpp"
#include "reco/detector/layout.hpp"
#include "reco/detector/sensors.hpp"

namespace fles::qa {
namespace {

constexpr const char* kHitsFile = "hits.csv";
constexpr const char* kCollisionsFile = "truth_events.csv";
constexpr const char* kParticlesFile = "truth_particles.csv";
constexpr const char* kOwnersFile = "truth_hits.csv";

void require_tables(const std::filesystem::path& set) {
  if (!std::filesystem::is_directory(set)) throw io::FileError(set, "there is no such folder");
  std::string missing;
  for (const char* name : {kHitsFile, kCollisionsFile, kParticlesFile, kOwnersFile}) {
    if (!find_table(set, name)) missing.append(missing.empty() ? "" : ", ").append(name);
  }
  if (missing.empty()) return;
  throw io::FileError(
      set, "this is no set with truth, as it lacks " + missing +
               (std::filesystem::exists(set / "summary.json") ? "; name the set first and the result second"
                                                              : "; `fles simulate --format csv` writes one"));
}

double finite(const io::TableReader& table, std::size_t column) {
  const auto value = table.get<double>(column);
  if (!std::isfinite(value)) table.reject(column, "a finite number");
  return value;
}

Triple triple(const io::TableReader& table, std::size_t first) {
  return {finite(table, first), finite(table, first + 1), finite(table, first + 2)};
}

Index look_up(const io::TableReader& table, std::size_t column, const RowIndex& rows, const char* file) {
  const Index row = rows.find(table.get<std::uint64_t>(column));
  if (row == kNobody) table.reject(column, std::string("in ") + file);
  return row;
}

/// Times of a simulation stay as they are. Those of a calendar count from the millisecond in which the hits start.
std::int64_t epoch_of(const List<Hit>& hits) {
  constexpr std::int64_t kMillisecond = 1'000'000;
  constexpr std::int64_t kLongestRun = 1'000'000 * kMillisecond;
  const std::int64_t first =
      hits.empty() ? 0 : std::ranges::min(hits, {}, [](const Hit& hit) { return hit.time.ns; }).time.ns;
  return std::abs(first) < kLongestRun ? 0 : first / kMillisecond * kMillisecond;
}

/// Sets and results of release 0.1.0 have such ids: the time modulo 2^45 ns, and the rank in that nanosecond.
bool counts_nanoseconds(std::uint64_t id, Time time) {
  return id >> HitCuts::kRankBits == static_cast<std::uint64_t>(time.ns) % (std::uint64_t{1} << 45U);
}

bool counts_nanoseconds(const std::filesystem::path& result) {
  const std::optional<std::filesystem::path> file = find_table(result, kHitsFile);
  if (!file) return false;
  for (io::TableReader table(*file, {"hit_id", "t"}); table.next_row();) {
    if (!counts_nanoseconds(table.get<std::uint64_t>(0), table.get<Time>(1))) return false;
  }
  return true;
}

/// Gives those of `rows` the ids that the hit finder gives now.
void renumber(List<Index>& rows, const List<Hit>& hits, List<std::uint64_t>& ids) {
  std::ranges::sort(rows, {}, [&](Index hit) { return std::pair(hits[hit].time.ns, ids[hit]); });
  std::optional<std::int64_t> bin;
  std::uint64_t rank = 0;
  for (const Index hit : rows) {
    const std::int64_t ns = hits[hit].time.ns;
    rank = std::exchange(bin, HitCuts::id_bin_start(ns)) == HitCuts::id_bin_start(ns) ? rank + 1 : 0;
    ids[hit] = HitCuts::hit_id(ns, rank);
  }
}

}  // namespace

std::optional<std::filesystem::path> find_table(const std::filesystem::path& folder, const char* name) {
  for (const char* ending : {"", ".zst", ".gz"}) {
    std::filesystem::path path = folder / name += ending;
    if (std::filesystem::exists(path)) return path;
  }
  return std::nullopt;
}

double Particle::p() const { return std::hypot(momentum[0], momentum[1], momentum[2]); }

RowIndex::RowIndex(std::span<const std::uint64_t> ids, const std::filesystem::path& file, const char* column) {
  if (ids.size() >= std::numeric_limits<Index>::max())
    throw io::FileError(file, "it must have fewer than 2^31 - 1 rows");
  rows_.reserve(ids.size());
  for (const std::uint64_t id : ids) rows_.emplace_back(id, static_cast<Index>(rows_.size()));
  std::ranges::sort(rows_);
  const auto twin = std::ranges::adjacent_find(rows_, {}, &std::pair<std::uint64_t, Index>::first);
  if (twin != rows_.end()) throw io::FileError(file, column + (" " + std::to_string(twin->first)) + " appears twice");
}

Index RowIndex::find(std::uint64_t id) const {
  if (id < rows_.size() && rows_[id].first == id) return rows_[id].second;
  const auto found = std::ranges::lower_bound(rows_, std::pair(id, Index{0}));
  return found != rows_.end() && found->first == id ? found->second : kNobody;
}

Truth::Truth(const std::filesystem::path& set) : folder(set) {
  require_tables(set);
  setup = with_whole_tracker(io::read_setup(set / "setup.toml"));
  for (std::size_t station = setup.stations.size(); station < setup.station_count(); ++station) {
    const DownstreamLayer& layer = *setup.layer_at(station);
    if (!layer.masked) layers_[static_cast<std::size_t>(layer.detector)] |= std::uint64_t{1} << station;
  }
  read_hits();
  for (Index hit = 0; hit < static_cast<Index>(hits.size()); ++hit) tracker_hits += is_in_tracker(hit) ? 1 : 0;
  epoch_ns = epoch_of(hits);

  read_owners(read_particles(read_collisions()));
  mark_findable();
  if (!timed) take_times_from_hits();
}

void Truth::read_hits() {
  constexpr std::size_t kRowsAtOnce = 1 << 14;
  const std::filesystem::path file = *find_table(folder, kHitsFile);
  io::HitReader reader(file, setup);
  List<std::uint64_t> ids;
  for (Hits some; reader.read(some, kRowsAtOnce) > 0; some = {}) {
    for (std::size_t row = 0; row < some.size(); ++row) ids.push_back(hits.emplace_back(some[row]).id);
  }
  hits_by_id = RowIndex(ids, file, "hit_id");
  io::EventPacker* const packer = reader.packer();
  timed = packer == nullptr;
  if (timed || packer->in_order()) return;
  packer->renumber();
  for (Hit& hit : hits) packer->move_to_new_index(hit);
}

RowIndex Truth::hits_by_finder_id(const std::filesystem::path& result) const {
  const std::filesystem::path file = *find_table(folder, kHitsFile);
  List<std::uint64_t> ids;
  try {
    // With other columns beside it, a header that lacks this one is still known as the header.
    for (io::TableReader table(file, {"finder_id", "station", "x", "y"}); table.next_row();) {
      ids.push_back(table.get<std::uint64_t>(0));
    }
  } catch (const io::FileError& error) {
    throw io::FileError(folder, std::string("a result made from digis names its hits by finder_id; ") + error.what());
  }
  List<Index> by_id;
  for (Index hit = 0; hit < static_cast<Index>(hits.size()); ++hit) {
    if (is_in_tracker(hit) && counts_nanoseconds(ids[hit], hits[hit].time)) by_id.push_back(hit);
  }
  if (by_id.size() == tracker_hits && !counts_nanoseconds(result)) renumber(by_id, hits, ids);
  return {ids, file, "finder_id"};
}

int Truth::hits_in(Detector detector, const Particle& particle) const {
  return detector == Detector::kRich ? particle.ring_hits : std::popcount(particle.layers & layers_of(detector));
}

int Truth::least_hits(Detector detector) const {
  const int layers = std::popcount(layers_of(detector));
  const auto share = [&](int part, int of) { return std::max(1, (part * layers + of - 1) / of); };
  switch (detector) {
    case Detector::kMuch:
      return share(10, 12);
    case Detector::kTrd:
      return share(3, 4);
    case Detector::kRich:
      return kLeastRingHits;
    case Detector::kTof:
      break;
  }
  return 1;
}

bool Truth::is_prompt(const Particle& particle) const {
  constexpr double kAtVertex = 1e-3;  // cm
  if (particle.origin != Origin::kDecay) return particle.origin == Origin::kPrimary;
  const auto [x, y, z, t] = collisions[particle.collision].vertex;
  return std::hypot(particle.birth[0] - x, particle.birth[1] - y, particle.birth[2] - z) < kAtVertex;
}

RowIndex Truth::read_collisions() {
  enum Name : std::size_t { kId, kTime, kPosition };
  const std::filesystem::path file = *find_table(folder, kCollisionsFile);
  List<std::uint64_t> ids;
  for (io::TableReader table(file, {"event_id", "t", "x", "y", "z"}); table.next_row();) {
    ids.push_back(table.get<std::uint64_t>(kId));
    const auto [x, y, z] = triple(table, kPosition);
    collisions.push_back({.vertex = {x, y, z, since_epoch(table.get<Time>(kTime))}, .id = ids.back()});
  }
  return {ids, file, "event_id"};
}

RowIndex Truth::read_particles(const RowIndex& collisions_by_id) {
  enum Name : std::size_t { kId, kEvent, kParent, kPdg, kCharge, kOrigin, kTime, kTriples, kEmbedded = kTriples + 12 };
  const std::filesystem::path file = *find_table(folder, kParticlesFile);
  List<std::uint64_t> ids;
  List<std::optional<std::uint64_t>> parents;
  for (io::TableReader table(file,
                             {"particle_id", "event_id", "parent_id", "pdg", "charge", "origin", "t1", "vx", "vy", "vz",
                              "px", "py", "pz", "x1", "y1", "z1", "px1", "py1", "pz1"},
                             {"embedded"});
       table.next_row();) {
    ids.push_back(table.get<std::uint64_t>(kId));
    const bool orphan = table.text(kParent).starts_with('-') && table.get<std::int64_t>(kParent) < 0;
    parents.push_back(orphan ? std::nullopt : std::optional(table.get<std::uint64_t>(kParent)));
    const auto origin = table.get<std::int64_t>(kOrigin);
    if (origin < 0 || origin > 2) table.reject(kOrigin, "0 (primary), 1 (decay) or 2 (other)");
    particles.push_back({.id = ids.back(),
                         .collision = look_up(table, kEvent, collisions_by_id, kCollisionsFile),
                         .pdg = table.get<std::int64_t>(kPdg),
                         .charge = finite(table, kCharge),
                         .origin = static_cast<Origin>(origin),
                         .birth = triple(table, kTriples),
                         .momentum = triple(table, kTriples + 3),
                         .entry = triple(table, kTriples + 6),
                         .entry_momentum = triple(table, kTriples + 9),
                         .entry_time = since_epoch(table.get<Time>(kTime)),
                         .embedded = table.has(kEmbedded) && table.get<std::int64_t>(kEmbedded) != 0});
  }
  RowIndex rows(ids, file, "particle_id");
  for (std::size_t row = 0; row < particles.size(); ++row) {
    if (!parents[row]) continue;
    particles[row].parent = rows.find(*parents[row]);
    if (particles[row].parent == kNobody) {
      throw io::FileError(file, "parent_id " + std::to_string(*parents[row]) + " names no particle");
    }
  }
  return rows;
}

void Truth::read_owners(const RowIndex& particles_by_id) {
  List<std::pair<Index, Index>> links;
  for (io::TableReader table(*find_table(folder, kOwnersFile), {"hit_id", "particle_id"}); table.next_row();) {
    const Index hit = look_up(table, 0, hits_by_id, kHitsFile);
    links.emplace_back(hit, look_up(table, 1, particles_by_id, kParticlesFile));
  }
  std::ranges::sort(links);
  links.erase(std::unique(links.begin(), links.end()), links.end());
  first_owner_.assign(hits.size() + 1, 0);
  for (const auto& [hit, particle] : links) {
    ++first_owner_[hit + 1];
    owners_.push_back(particle);
    Particle& owner = particles[particle];
    (is_in_tracker(hit) ? owner.stations : owner.layers) |= std::uint64_t{1} << hits[hit].station;
    owner.ring_hits += is_in(Detector::kRich, hit) ? 1 : 0;
  }
  std::partial_sum(first_owner_.begin(), first_owner_.end(), first_owner_.begin());
}

void Truth::mark_findable() {
  std::uint64_t live = 0;
  for (const Hit& hit : hits) live |= std::uint64_t{1} << hit.station;
  for (Particle& particle : particles) {
    // A station without any hit is dead, and does not break a run.
    int run = 0;
    for (std::size_t station = 0; station < setup.stations.size() && run < kLeastStations; ++station) {
      if ((live >> station & 1U) != 0) run = (particle.stations >> station & 1U) != 0 ? run + 1 : 0;
    }
    particle.findable = run == kLeastStations && particle.p() > kLeastMomentum;
    if (!particle.findable) continue;
    ++collisions[particle.collision].findable;
    if (particle.origin == Origin::kPrimary) ++collisions[particle.collision].findable_primaries;
  }
}

void Truth::take_times_from_hits() {
  constexpr double kNever = std::numeric_limits<double>::infinity();
  for (Particle& particle : particles) particle.entry_time = kNever;
  for (Collision& collision : collisions) collision.vertex[3] = kNever;
  for (Index hit = 0; hit < static_cast<Index>(hits.size()); ++hit) {
    if (!is_in_tracker(hit)) continue;
    for (const Index owner : owners_of(hit)) {
      Particle& particle = particles[owner];
      double& collision_time = collisions[particle.collision].vertex[3];
      particle.entry_time = std::min(particle.entry_time, time_of(hit));
      collision_time = std::min(collision_time, time_of(hit));
    }
  }
}

}  // namespace fles::qa
