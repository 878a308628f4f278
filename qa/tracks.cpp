// How well tracks are found and fitted.

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numbers>

#include "qa/assess.hpp"
#include "qa/plots.hpp"

namespace fles::qa {
namespace {

bool is_primary(const Particle& particle) { return particle.origin == Origin::kPrimary; }
bool is_fast(const Particle& particle) { return particle.p() > kFastMomentum; }

struct Class {
  const char* key;
  const char* name;
  bool (*holds)(const Particle&);
};

constexpr std::array kClasses{
    Class{"all", "particles", [](const Particle&) { return true; }},
    Class{"fast_primary", "fast primaries", [](const Particle& p) { return is_primary(p) && is_fast(p); }},
    Class{"slow_primary", "slow primaries", [](const Particle& p) { return is_primary(p) && !is_fast(p); }},
    Class{"fast_secondary", "fast secondaries", [](const Particle& p) { return !is_primary(p) && is_fast(p); }},
    Class{"slow_secondary", "slow secondaries", [](const Particle& p) { return !is_primary(p) && !is_fast(p); }},
    Class{"decay_product", "decay products", [](const Particle& p) { return p.origin == Origin::kDecay; }}};

Figure efficiency_of(const Class& group, const Truth& truth, const Result& result) {
  std::size_t findable = 0;
  std::size_t found = 0;
  for (std::size_t i = 0; i < truth.particles.size(); ++i) {
    if (!truth.particles[i].findable || !group.holds(truth.particles[i])) continue;
    ++findable;
    found += result.found[i] ? 1 : 0;
  }
  return share_of(fmt::format("eff_{}", group.key),
                  fmt::format("Efficiency, {}", &group == kClasses.data() ? "all" : group.name), found, findable,
                  fmt::format("findable {}", group.name));
}

void add_hit_figures(const Truth& truth, const Result& result, Section& section) {
  GroupedShare purity;
  List<int> covered(truth.particles.size());
  for (const FoundTrack& track : result.tracks) {
    if (!track.counts || track.particle == kNobody || !truth.particles[track.particle].findable) continue;
    std::size_t own = 0;
    std::uint64_t stations = 0;
    for (const Index hit : track.hits) {
      if (std::ranges::count(truth.owners_of(hit), track.particle) == 0) continue;
      ++own;
      stations |= std::uint64_t{1} << truth.hits[hit].station;
    }
    purity.add(own, track.hits.size());
    covered[track.particle] = std::max(covered[track.particle], std::popcount(stations));
  }
  GroupedShare completeness;
  for (std::size_t i = 0; i < covered.size(); ++i) {
    if (covered[i] > 0) completeness.add(covered[i], std::popcount(truth.particles[i].stations));
  }
  section.figures.push_back(share_of("completeness", "Completeness", completeness, "stations of found particles"));
  section.figures.push_back(share_of("hit_purity", "Hit purity", purity, "hits of their tracks"));
}

Gallery efficiency_plots(const Truth& truth, const Result& result) {
  Gallery gallery{"Efficiency",
                  "The share of findable particles that have a track, against their true values at birth."};
  const auto add = [&](const char* name, const char* label, std::vector<double> edges, const auto& x_of) {
    Plot plot{fmt::format("Efficiency against {}", name), label, "efficiency (%)", std::move(edges)};
    for (const bool primary : {true, false}) {
      List<Entry> entries;
      for (std::size_t i = 0; i < truth.particles.size(); ++i) {
        const Particle& particle = truth.particles[i];
        if (particle.findable && is_primary(particle) == primary) {
          entries.push_back({x_of(particle), result.found[i] ? 1.0 : 0.0});
        }
      }
      add_efficiency(plot, primary ? "primaries" : "secondaries", entries);
    }
    gallery.plots.push_back(std::move(plot));
  };
  const auto pt = [](const Particle& p) { return std::hypot(p.momentum[0], p.momentum[1]); };
  const auto degrees = [](double y, double x) { return std::atan2(y, x) * 180 / std::numbers::pi; };
  const auto multiplicity = [&](const Particle& p) {
    return static_cast<double>(truth.collisions[p.collision].findable);
  };
  std::size_t most = 1;
  for (const Collision& collision : truth.collisions) most = std::max(most, collision.findable);

  add("momentum", "p (GeV)", momentum_edges(), std::mem_fn(&Particle::p));
  gallery.plots.back().log_x = true;
  add("transverse momentum", "pt (GeV)", even_edges(0, 2, 20), pt);
  add("polar angle", "θ (degrees)", even_edges(0, 40, 20),
      [&](const Particle& p) { return degrees(pt(p), p.momentum[2]); });
  add("azimuth", "φ (degrees)", even_edges(-180, 180, 18),
      [&](const Particle& p) { return degrees(p.momentum[1], p.momentum[0]); });
  add("multiplicity", "findable particles in the collision",
      even_edges(0, static_cast<double>(most), std::min<std::size_t>(most, 12)), multiplicity);
  const std::size_t stations = std::max<std::size_t>(truth.setup.stations.size(), kLeastStations);
  add("length", "stations with a hit of the particle",
      even_edges(kLeastStations - 0.5, static_cast<double>(stations) + 0.5, stations - kLeastStations + 1),
      [](const Particle& p) { return static_cast<double>(std::popcount(p.stations)); });
  return gallery;
}

struct Component {
  const char* key;
  const char* name;
  const char* unit;
  double scale;
};

/// In the order of Parameter.
constexpr std::array<Component, kParameters> kComponents{{{"x", "x", "µm", 1e4},
                                                          {"y", "y", "µm", 1e4},
                                                          {"tx", "tx", "mrad", 1e3},
                                                          {"ty", "ty", "mrad", 1e3},
                                                          {"qp", "q/p", "TeV⁻¹", 1e3},
                                                          {"t", "t", "ns", 1}}};

bool is_sound(const FoundTrack& track) {
  for (int i = kX; i <= kQp; ++i) {
    if (!std::isfinite(track.state[i]) || !std::isfinite(track.sigma[i]) || track.sigma[i] <= 0) return false;
  }
  return true;
}

/// The errors of the tracks of primaries that start on their particle's first sensor.
struct FitErrors {
  bool timed = true;
  std::array<List<double>, kParameters> residuals, pulls;  ///< Of the fast ones, like the next two.
  List<double> momentum;                                   ///< The relative error of q/p.
  List<double> probabilities;
  List<Entry> percent_by_momentum;

  void add(const FoundTrack& track, const Particle& particle) {
    constexpr double kSameSensor = 0.01;  // cm
    if (!is_primary(particle) || std::abs(track.z - particle.entry[2]) > kSameSensor) return;
    const auto [px, py, pz] = particle.entry_momentum;
    const std::array<double, kParameters> truth{
        particle.entry[0],  particle.entry[1], px / pz, py / pz, particle.charge / std::hypot(px, py, pz),
        particle.entry_time};
    const bool has_momentum = track.momentum_measured && particle.charge != 0;
    const double relative = track.state[kQp] / truth[kQp] - 1;
    if (has_momentum) percent_by_momentum.push_back({particle.p(), 100 * relative});
    if (particle.p() < kFastMomentum) return;
    if (has_momentum) momentum.push_back(relative);
    if (track.ndf > 0) probabilities.push_back(chi2_probability(track.chi2, track.ndf));
    for (std::size_t i = 0; i < truth.size(); ++i) {
      if ((i == kQp && !has_momentum) || (i == kT && !timed)) continue;
      residuals[i].push_back(track.state[i] - truth[i]);
      pulls[i].push_back(residuals[i].back() / track.sigma[i]);
    }
  }
};

void add_fit_plots(const FitErrors& errors, Report& report) {
  Gallery overall{"Momentum and χ²",
                  "Tracks of primaries at their first sensor. The χ² probability is that of the fast ones, and is flat "
                  "if the fit's errors are right and Gaussian."};
  Plot resolution = momentum_plot("Momentum resolution", "Δp / p (%)");
  Plot bias = momentum_plot("Momentum bias", "median error of q/p (%)");
  add_profile(resolution, "primaries", errors.percent_by_momentum, &Sample::width);
  add_profile(bias, "primaries", errors.percent_by_momentum, &Sample::median);
  Plot probability{"χ² probability", "chance of a larger χ²", "tracks", even_edges(0, 1, 50)};
  add_histogram(probability, "tracks", errors.probabilities);
  overall.plots = {resolution, bias, probability};

  const std::string caption =
      "Tracks of fast primaries at their first sensor. A width is half the span of the central 68%.";
  Gallery residuals{"Residuals", caption};
  Gallery pulls{"Pulls", caption};
  for (std::size_t i = 0; i < kComponents.size(); ++i) {
    const Component& of = kComponents[i];
    residuals.plots.push_back(residual_plot(of.name, of.unit, of.scale, errors.residuals[i], "tracks"));
    pulls.plots.push_back(pull_plot(of.name, errors.pulls[i], "tracks"));
  }
  report.galleries.insert(report.galleries.end(), {overall, residuals, pulls});
}

}  // namespace

void assess_finding(const Truth& truth, const Result& result, Report& report) {
  std::size_t tracks = 0;
  std::size_t matched = 0;
  for (const FoundTrack& track : result.tracks) {
    tracks += track.counts ? 1 : 0;
    matched += track.counts && track.particle != kNobody ? 1 : 0;
  }
  const std::size_t clones = matched - std::count(result.found.begin(), result.found.end(), true);

  Section section{"Track finding"};
  for (const Class& group : kClasses) section.figures.push_back(efficiency_of(group, truth, result));
  const std::size_t findable = section.figures.front().whole;
  section.figures.push_back(share_of("ghost_rate", "Ghosts", tracks - matched, tracks, "tracks"));
  section.figures.push_back(share_of("clone_rate", "Clones", clones, tracks, "tracks"));
  add_hit_figures(truth, result, section);
  section.figures.push_back(count_of("findable", "Findable particles", findable));
  section.figures.push_back(count_of("tracks", "Tracks", tracks));
  section.figures.push_back(count_of("short_tracks", "Shorter tracks, left out", result.tracks.size() - tracks));
  report.sections.push_back(std::move(section));
  report.galleries.push_back(efficiency_plots(truth, result));

  report.notes.push_back(fmt::format(
      "Findable: above {} GeV, with hits on {} stations in a row. Fast: above {} GeV. A track has hits on at least {} "
      "stations, and belongs to the particle that made {:.0f}% of them. Errors are 68% intervals.",
      kLeastMomentum, kLeastStations, kFastMomentum, kLeastStations, 100 * kLeastPurity));
  if (result.summary.windows_flagged > 0) {
    report.notes.push_back(fmt::format("{} windows were too crowded to be searched in full. Their particles count too.",
                                       result.summary.windows_flagged));
  }
}

void assess_fit(const Truth& truth, const Result& result, Report& report) {
  FitErrors errors;
  errors.timed = truth.timed;
  if (!truth.timed) report.notes.emplace_back("The hits have no times, so there are no figures of time.");
  std::size_t broken = 0;
  for (const FoundTrack& track : result.tracks) {
    if (!track.counts) continue;
    if (!is_sound(track)) {
      ++broken;
    } else if (track.particle != kNobody) {
      errors.add(track, truth.particles[track.particle]);
    }
  }

  Section section{"Track fit"};
  const auto add = [&](std::string key, std::string label, Quantity quantity, Estimate estimate, std::size_t size) {
    section.figures.push_back(
        {std::move(key), std::move(label), quantity, estimate, {}, size, "tracks of fast primaries"});
  };
  for (std::size_t i = 0; i < kComponents.size(); ++i) {
    const Sample pulls(errors.pulls[i]);
    add(fmt::format("pull_{}", kComponents[i].key), fmt::format("Pull width, {}", kComponents[i].name), Quantity::kPull,
        pulls.width(), pulls.size());
  }
  const Sample momentum(errors.momentum);
  add("momentum_resolution", "Momentum resolution", Quantity::kResolution, momentum.width(), momentum.size());
  add("momentum_bias", "Bias of q/p", Quantity::kBias, momentum.median(), momentum.size());
  section.figures.push_back(count_of("fitted", "Tracks compared", errors.pulls[kX].size()));
  section.figures.push_back(count_of("broken_fits", "Broken fits", broken));
  report.sections.push_back(std::move(section));
  add_fit_plots(errors, report);
}

}  // namespace fles::qa
