// How busy the detectors behind the tracker are, and how well tracks are followed through MuCh, TRD and TOF.

#include <fmt/core.h>

#include <algorithm>

#include "qa/assess.hpp"
#include "qa/plots.hpp"

namespace fles::qa {
namespace {

/// In the order of Detector.
constexpr std::array kTitles{"MuCh", "TRD", "TOF", "RICH"};

std::string title_of(Detector detector) { return kTitles.at(static_cast<std::size_t>(detector)); }

std::string key_of(Detector detector, const char* figure) {
  return fmt::format("{}_{}", kDetectorNames.at(static_cast<std::size_t>(detector)), figure);
}

void add_occupancy(const Truth& truth, Detector detector, Section& section) {
  List<double> hits(truth.collisions.size());
  double noise = 0;
  for (Index hit = 0; hit < static_cast<Index>(truth.hits.size()); ++hit) {
    if (!truth.is_in(detector, hit)) continue;
    const std::span<const Index> owners = truth.owners_of(hit);
    ++(owners.empty() ? noise : hits[truth.particles[owners.front()].collision]);
  }
  const auto add = [&](const char* key, const char* label, Estimate mean) {
    section.figures.push_back({key_of(detector, key), title_of(detector) + label, Quantity::kMean, mean, std::nullopt,
                               hits.size(), "collisions"});
  };
  add("hits_per_collision", ", of particles", mean_of(hits));
  add("noise_per_collision", ", of noise",
      {.value = hits.empty() ? kUnknown : noise / static_cast<double>(hits.size())});
}

/// The tracked particles that are findable in a detector, by their momenta.
struct Followed {
  List<Entry> found;
  List<Entry> wrong;  ///< Only those that were given a hit.

  /// Takes the particles of one `code`, or all for zero, that hit `least` layers.
  Followed(const Truth& truth, std::span<const Tracked> tracked, Detector detector, int least, std::int64_t code) {
    for (const auto& [particle, track] : tracked) {
      if (truth.hits_in(detector, *particle) < least || (code != 0 && !particle->is(code))) continue;
      const Attached& attached = track->identity.in(detector);
      found.push_back(trial(particle->p(), attached.hits >= least && !attached.is_wrong()));
      if (attached.hits > 0) wrong.push_back(trial(particle->p(), attached.is_wrong()));
    }
  }
};

Figure wrong_rate(const Result& result, Detector detector, int least) {
  std::size_t long_enough = 0;
  std::size_t wrong = 0;
  for (const FoundTrack& track : result.tracks) {
    if (!track.counts || track.identity.in(detector).hits < least) continue;
    ++long_enough;
    wrong += track.identity.in(detector).is_wrong() ? 1 : 0;
  }
  return share_of(key_of(detector, "wrong_rate"), "Wrong, of all tracks", wrong, long_enough,
                  fmt::format("tracks that were given {}+ hits", least));
}

void add_detector(const Truth& truth, const Result& result, Detector detector, Report& report, Gallery& gallery) {
  const List<Tracked> tracked = tracked_particles(truth, result);
  const int least = truth.least_hits(detector);
  const bool is_much = detector == Detector::kMuch;
  const char* const counted = is_much ? "muons" : "particles";
  const auto basis = [](const char* particles, int layers) {
    return fmt::format("tracked {} that hit {}+ layers", particles, layers);
  };

  const Followed all(truth, tracked, detector, least, is_much ? kMuonCode : 0);
  Section section{title_of(detector),
                  {share_of(key_of(detector, "efficiency"), "Efficiency", all.found, basis(counted, least)),
                   share_of(key_of(detector, "mismatch_rate"), "Mismatches", all.wrong,
                            basis(counted, least) + " and were given a hit"),
                   wrong_rate(result, detector, least)}};
  if (detector == Detector::kTrd) {
    const int fewest = std::min(least, 2);
    section.figures.push_back(share_of("trd_efficiency_electrons", "Efficiency, electrons",
                                       Followed(truth, tracked, detector, least, kElectronCode).found,
                                       basis("electrons", least)));
    section.figures.push_back(share_of("trd_efficiency_two_layers", "Efficiency, from two layers",
                                       Followed(truth, tracked, detector, fewest, 0).found, basis(counted, fewest)));
  }

  Plot& plot = gallery.plots.emplace_back(momentum_plot(section.title + " against momentum", "share (%)"));
  add_efficiency(plot, "efficiency", all.found);
  add_efficiency(plot, "mismatches", all.wrong);
  plot.note = basis(counted, least);
  report.sections.push_back(std::move(section));
}

}  // namespace

void assess_occupancy(const Truth& truth, const Result& result, Report& report) {
  Section section{"Hits a collision behind the tracker"};
  for (const Detector detector : {Detector::kMuch, Detector::kTrd, Detector::kTof, Detector::kRich}) {
    if (truth.has(detector)) add_occupancy(truth, detector, section);
  }
  if (section.figures.empty()) return;
  report.sections.push_back(std::move(section));
  if (!result.identified) {
    report.notes.emplace_back("The result has no identities.csv, so the detectors behind the tracker are not judged.");
  }
}

void assess_following(const Truth& truth, const Result& result, Report& report) {
  const std::string rule = fmt::format(
      "Behind the tracker, a particle is found if its track was given as many hits as make it findable, and {:.0f}% of "
      "them are its own. With a smaller share of its own it is a mismatch.",
      100 * kLeastPurity);
  Gallery gallery{"Behind the tracker", rule};
  for (const Detector detector : {Detector::kMuch, Detector::kTrd, Detector::kTof}) {
    if (truth.has(detector)) add_detector(truth, result, detector, report, gallery);
  }
  if (gallery.plots.empty()) return;
  report.galleries.push_back(std::move(gallery));
  report.notes.push_back(rule);
}

}  // namespace fles::qa
