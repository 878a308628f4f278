#include "qa/lost_tracks.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "reco/detector/layout.hpp"
#include "reco/detector/model.hpp"
#include "reco/reconstructor.hpp"
#include "reco/tracking/chain/defaults.hpp"

namespace fles::qa {
namespace {

/// A cut of the finder, and a value at which it rejects next to nothing.
struct FinderCut {
  const char* stage;
  const char* name;
  double loosest;
  std::function<double(const Settings&)> get;
  std::function<void(Settings&, double)> set;
};

template <class Value>
FinderCut cut_of(const char* stage, const char* name, Value FinderCuts::*member, double loosest) {
  return {stage, name, loosest, [=](const Settings& settings) { return static_cast<double>(settings.finder.*member); },
          [=](Settings& settings, double value) { settings.finder.*member = static_cast<Value>(value); }};
}

/// Of the last pass, which takes whatever is left.
template <class Value>
FinderCut cut_of(const char* stage, const char* name, Value Pass::*member, double loosest) {
  return {stage, name, loosest,
          [=](const Settings& settings) { return static_cast<double>(settings.passes.back().*member); },
          [=](Settings& settings, double value) { settings.passes.back().*member = static_cast<Value>(value); }};
}

/// In the order of the stages.
const std::vector<FinderCut>& finder_cuts() {
  static const std::vector<FinderCut> all{cut_of("doublets", "finder.time_sigmas", &FinderCuts::time_sigmas, 30),
                                          cut_of("doublets", "pass.pointing_angle", &Pass::pointing_angle, 4),
                                          cut_of("doublets", "pass.min_momentum", &Pass::min_momentum, 0.03),
                                          cut_of("doublets", "finder.doublet_sigmas", &FinderCuts::doublet_sigmas, 6),
                                          cut_of("triplets", "finder.join_sigmas", &FinderCuts::join_sigmas, 100),
                                          cut_of("triplets", "finder.triplet_chi2", &FinderCuts::triplet_chi2, 3000),
                                          cut_of("chains", "finder.neighbour_chi2", &FinderCuts::neighbour_chi2, 3000),
                                          cut_of("chains", "finder.chain_reward", &FinderCuts::chain_reward, 6000),
                                          cut_of("chains", "pass.min_chain", &Pass::min_chain, 3),
                                          cut_of("following", "finder.outlier_chi2", &FinderCuts::outlier_chi2, 3000),
                                          cut_of("following", "finder.gather_chi2", &FinderCuts::gather_chi2, 3000),
                                          cut_of("competition", "pass.min_stations", &Pass::min_stations, 3),
                                          cut_of("competition", "pass.min_score", &Pass::min_score, -1000)};
  return all;
}

std::string stations_of(const Particle& particle) {
  std::vector<int> stations;
  for (int station = 0; station < static_cast<int>(kMaxStations); ++station) {
    if ((particle.stations >> station & 1U) != 0) stations.push_back(station);
  }
  return stations.empty() ? "no station" : fmt::format("the stations {}", fmt::join(stations, ", "));
}

class TrackDiagnosis {
 public:
  TrackDiagnosis(const Replay& replay, std::span<const Index> particles)
      : replay_(replay),
        truth_(replay.truth),
        settings_(replay.settings),
        hits_(particles.size()),
        any_hit_(truth_.setup.stations.size(), kNobody) {
    if (settings_.passes == Settings{}.passes) settings_.passes = default_passes(replay.setup);
    std::map<Index, std::size_t> place_of;
    for (const Index particle : particles) place_of.emplace(particle, place_of.size());
    for (Index hit = 0; hit < static_cast<Index>(truth_.hits.size()); ++hit) {
      if (!truth_.is_in_tracker(hit)) continue;
      any_hit_[truth_.hits[hit].station] = hit;
      for (const Index owner : truth_.owners_of(hit)) {
        if (const auto place = place_of.find(owner); place != place_of.end()) hits_[place->second].push_back(hit);
      }
    }
    for (const std::vector<Index>& own : hits_) {
      for (const Index hit : own) {
        for (const Cluster& cluster : clusters_of(hit)) takers_[cluster] = kNobody;
      }
    }
    for (Index track = 0; track < static_cast<Index>(replay.result.tracks.size()); ++track) {
      for (const Index hit : replay.result.tracks[track].hits) {
        for (const Cluster& cluster : clusters_of(hit)) {
          if (const auto known = takers_.find(cluster); known != takers_.end()) known->second = track;
        }
      }
    }
  }

  std::vector<Cause> run(std::span<const Index> particles, bool with_values) {
    std::vector<Cause> causes(particles.size());
    std::vector<std::size_t> open;
    for (std::size_t i = 0; i < particles.size(); ++i) {
      if (const std::optional<Cause> cause = before_the_finder(truth_.particles[particles[i]], i)) {
        causes[i] = *cause;
      } else {
        open.push_back(i);
      }
    }
    const std::vector<FinderCut>& cuts = finder_cuts();
    for (std::size_t in_force = cuts.size() + 1; in_force-- > 0 && !open.empty();) {
      const std::vector<bool> found = found_alone(open, with_cuts(in_force));
      std::vector<std::size_t> left;
      for (std::size_t k = 0; k < open.size(); ++k) {
        if (!found[k]) {
          left.push_back(open[k]);
        } else {
          causes[open[k]] =
              in_force == cuts.size() ? among_others(open[k], with_values) : by_cut(open[k], in_force, with_values);
        }
      }
      open = left;
    }
    for (const std::size_t i : open)
      causes[i] = {"triplets", "no smooth path",
                   "no cut is loose enough for its hits, as after a hard scatter or a turn"};
    return causes;
  }

 private:
  /// A station, a side, and the cluster's number; or for a hit without one, its row.
  using Cluster = std::tuple<int, int, std::int64_t>;

  [[nodiscard]] std::array<Cluster, 2> clusters_of(Index row) const {
    const Hit& hit = truth_.hits[row];
    const auto side = [&](int number, std::int64_t cluster) {
      return cluster == kNoCluster ? Cluster{hit.station, number + 2, row} : Cluster{hit.station, number, cluster};
    };
    return {side(0, hit.front), side(1, hit.back)};
  }

  [[nodiscard]] std::optional<Cause> before_the_finder(const Particle& particle, std::size_t i) const {
    if (particle.p() <= kLeastMomentum)
      return Cause{"acceptance", "momentum",
                   fmt::format("{:.3f} GeV, and a findable particle has over {}", particle.p(), kLeastMomentum)};
    if (!particle.findable)
      return Cause{"acceptance", "stations",
                   fmt::format("it has hits on {}, and a findable particle on {} in a row", stations_of(particle),
                               kLeastStations)};
    std::set<int> live;
    for (const Index row : hits_[i]) {
      const Hit& hit = truth_.hits[row];
      if (!model_.view().is_masked(hit.station, hit.x, hit.y)) live.insert(hit.station);
    }
    if (std::ssize(live) < kLeastStations)
      return Cause{"loading", "masks", fmt::format("the setup leaves it hits on {} stations", live.size())};
    return std::nullopt;
  }

  [[nodiscard]] Settings with_cuts(std::size_t in_force) const {
    Settings settings = settings_;
    // These answer to the other hits.
    settings.finder.max_random_partners = 1e6;
    settings.finder.most_yield_penalty = 0;
    if (in_force < finder_cuts().size()) settings.passes.erase(settings.passes.begin(), settings.passes.end() - 1);
    for (const FinderCut& cut : std::span(finder_cuts()).subspan(in_force)) cut.set(settings, cut.loosest);
    return settings;
  }

  /// For each: whether a track that counts has mostly its hits. `ids` has the rows of the hits in `tracks`.
  [[nodiscard]] bool is_tracked(std::size_t i, std::span<const std::uint64_t> rows) const {
    std::set<int> stations;
    double own = 0;
    for (const std::uint64_t row : rows) {
      stations.insert(truth_.hits[row].station);
      own += static_cast<double>(std::ranges::count(hits_[i], static_cast<Index>(row)));
    }
    return std::ssize(stations) >= kLeastStations && own >= kLeastPurity * static_cast<double>(rows.size());
  }

  /// Each has a window to itself. A late hit on each station shows the finder that all are live.
  [[nodiscard]] std::vector<bool> found_alone(const std::vector<std::size_t>& which, const Settings& settings) const {
    Reconstructor finder(replay_.setup, settings, {.backend = Backend::kSimd});
    const std::int64_t length = finder.windows().length_ns;
    Hits hits;
    for (std::size_t k = 0; k < which.size(); ++k) {
      const auto add = [&](Index row, std::int64_t ns) {
        Hit hit = truth_.hits[row];
        hit.id = row;
        hit.time.ns = static_cast<std::int64_t>(k) * length + ns;
        hits.push_back(hit);
      };
      const std::vector<Index>& own = hits_[which[k]];
      for (const Index row : own)
        add(row,
            length / 4 + std::clamp(truth_.hits[row].time.ns - truth_.hits[own[0]].time.ns, -length / 8, length / 8));
      for (const Index row : any_hit_) {
        if (row != kNobody) add(row, length / 2 + length / 8 * (truth_.hits[row].station % 3));
      }
    }
    std::vector<bool> found(which.size());
    const Tracks tracks = finder.run(hits);
    for (const Track& track : tracks.tracks) {
      const auto k = static_cast<std::size_t>(track.window);
      if (k < found.size() && is_tracked(which[k], tracks.hits_of(track))) found[k] = true;
    }
    return found;
  }

  [[nodiscard]] Cause by_cut(std::size_t i, std::size_t number, bool with_values) const {
    const FinderCut& cut = finder_cuts()[number];
    if (!with_values) return {cut.stage, cut.name};
    const double needed = least_passing(cut.get(settings_), cut.loosest, [&](double value) -> bool {
      Settings settings = with_cuts(number);
      cut.set(settings, value);
      return found_alone({i}, settings)[0];
    });
    return {cut.stage, cut.name,
            fmt::format("the cut is {:.3g}, and the particle needs {:.3g}", cut.get(settings_), needed)};
  }

  /// For a particle that is found alone.
  [[nodiscard]] Cause among_others(std::size_t i, bool with_values) const {
    std::map<Index, int> taken;
    for (const Index hit : hits_[i]) {
      for (const Cluster& cluster : clusters_of(hit)) ++taken[takers_.at(cluster)];
    }
    const int clusters = 2 * static_cast<int>(hits_[i].size());
    const int lost = clusters - taken[kNobody];
    taken.erase(kNobody);
    const auto most = std::ranges::max_element(taken, {}, &std::pair<const Index, int>::second);
    if (most != taken.end() && replay_.result.tracks[most->first].particle == kNobody && 2 * most->second >= clusters) {
      const FoundTrack& track = replay_.result.tracks[most->first];
      const auto own =
          std::ranges::count_if(track.hits, [&](Index hit) { return std::ranges::count(hits_[i], hit) > 0; });
      return {"following", "wrong hits",
              fmt::format("track {} has {} of its hits among {}, and a match takes {:.0f}% on {} stations", track.id,
                          own, track.hits.size(), 100 * kLeastPurity, kLeastStations)};
    }
    if (lost > settings_.finder.max_shared * static_cast<float>(clusters)) {
      return {"competition", "finder.max_shared",
              fmt::format("other tracks have {} of its {} clusters, most of them track {}; the cut is a share of {}",
                          lost, clusters, replay_.result.tracks[most->first].id, settings_.finder.max_shared)};
    }
    const char* const stage = "crowding";
    if (!with_values) return {stage, "other hits"};
    for (const FinderCut& cut : {finder_cuts().back(), cut_of("doublets", "finder.max_random_partners",
                                                              &FinderCuts::max_random_partners, 300)}) {
      const auto passes = [&](double value) { return is_found_in_place(i, cut, value); };
      if (!passes(cut.loosest)) continue;
      return {stage, "other hits",
              fmt::format("it is found alone; among the other hits {} is {:.3g}, and it needs {:.3g}", cut.name,
                          cut.get(settings_), least_passing(cut.get(settings_), cut.loosest, passes))};
    }
    return {stage, "other hits",
            fmt::format("it is found alone, but among the other hits its chain takes a wrong one or lacks one; "
                        "other tracks have {} of its {} clusters",
                        lost, clusters)};
  }

  [[nodiscard]] bool is_found_in_place(std::size_t i, const FinderCut& cut, double value) const {
    Settings settings = settings_;
    cut.set(settings, value);
    Reconstructor finder(replay_.setup, settings, {.backend = Backend::kSimd});
    const std::int64_t ns = truth_.hits[hits_[i][0]].time.ns;
    const TimeRange near = finder.windows().with_halo({ns, ns + 1});
    Hits hits;
    for (std::size_t row = 0; row < truth_.hits.size(); ++row) {
      Hit hit = truth_.hits[row];
      hit.id = row;
      if (near.contains(hit.time.ns)) hits.push_back(hit);
    }
    const Tracks tracks = finder.run(hits);
    return std::ranges::any_of(tracks.tracks, [&](const Track& track) { return is_tracked(i, tracks.hits_of(track)); });
  }

  const Replay& replay_;
  const Truth& truth_;
  Settings settings_;
  DetectorModel model_{with_whole_tracker(replay_.setup)};
  std::vector<std::vector<Index>> hits_;  ///< Of each particle.
  std::vector<Index> any_hit_;            ///< By station.
  std::map<Cluster, Index> takers_;       ///< For those particles' clusters: a track that has it, or kNobody.
};

}  // namespace

double least_passing(double failing, double passing, const std::function<bool(double)>& passes) {
  constexpr int kMostHalvings = 20;
  for (int i = 0; i < kMostHalvings && std::abs(passing - failing) > 0.005 * std::abs(passing); ++i) {
    const double middle = (failing + passing) / 2;
    (passes(middle) ? passing : failing) = middle;
  }
  return passing;
}

std::vector<Cause> why_not_tracked(const Replay& replay, std::span<const Index> particles, bool with_values) {
  return particles.empty() ? std::vector<Cause>() : TrackDiagnosis(replay, particles).run(particles, with_values);
}

}  // namespace fles::qa
