// How well the detectors behind the tracker tell one species from another.

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "qa/assess.hpp"
#include "qa/plots.hpp"
#include "reco/data/stable.hpp"

namespace fles::qa {
namespace {

constexpr double kTrdElectronShare = 0.9;  ///< The efficiency at which the TRD's suppression is quoted.

Plot mass2_plot(const Result& result) {
  List<Entry> entries;
  for (const FoundTrack& track : result.tracks) {
    if (track.counts && track.identity.has_mass) entries.push_back({1 / track.state[kQp], track.identity.mass2});
  }
  Plot plot{"m² against momentum", "p / q (GeV)", "m² / q² (GeV²)", even_edges(-10, 10, 120)};
  plot.y_edges = even_edges(-0.4, 1.6, 80);
  add_density(plot, "tracks", entries);
  plot.note = "tracks, shaded logarithmically";
  return plot;
}

void add_mass2(const Result& result, std::span<const Tracked> tracked, Section& section, Gallery& gallery) {
  constexpr double kHighest = 3;  // GeV. The error grows with the square of the momentum.
  Plot resolution{"m² resolution", "p (GeV)", "width (GeV²)", even_edges(0, 2 * kHighest, 12)};
  List<double> errors, pulls;
  for (const std::uint16_t species : {kPion, kKaon, kProton}) {
    const SpeciesName& hadron = kSpeciesNames.at(std::countr_zero(species));
    const double mass = std::ranges::find(kStable, species, &Stable::species)->mass;
    List<Entry> entries;
    for (const auto& [particle, track] : tracked) {
      const FoundIdentity& identity = track->identity;
      if (!particle->is(hadron.code) || particle->origin != Origin::kPrimary || !identity.has_mass ||
          identity.in(Detector::kTof).is_wrong())
        continue;
      const double error = identity.mass2 - mass * mass;
      entries.push_back({particle->p(), error});
      if (particle->p() <= kFastMomentum || particle->p() > kHighest) continue;
      errors.push_back(error);
      pulls.push_back(error / identity.sigma_mass2);
    }
    add_profile(resolution, std::string(hadron.plural), entries, &Sample::width);
  }
  const std::string counted =
      fmt::format("primary π, K, p of {} to {} GeV with their own TOF hit", kFastMomentum, kHighest);
  const auto add = [&](const char* key, const char* label, Quantity quantity, Estimate estimate) {
    section.figures.push_back({key, label, quantity, estimate, {}, errors.size(), counted});
  };
  add("mass2_resolution", "Resolution of m²", Quantity::kMassSquared, Sample(errors).width());
  add("mass2_bias", "Bias of m²", Quantity::kMassSquared, Sample(errors).median());
  add("mass2_pull", "Pull width, m²", Quantity::kPull, Sample(pulls).width());
  gallery.plots.push_back(mass2_plot(result));
  gallery.plots.push_back(std::move(resolution));
  gallery.plots.push_back(pull_plot("m²", pulls, "tracks"));
}

/// The fast electrons and pions whose tracks are known to have passed the detectors that tell them apart.
class ElectronsAndPions {
 public:
  ElectronsAndPions(const Truth& truth, std::span<const Tracked> tracked, double ring_chi2) : ring_chi2_(ring_chi2) {
    const Detector witness = truth.has(Detector::kTrd) ? Detector::kTrd : Detector::kTof;
    const int least = truth.has(witness) ? truth.least_hits(witness) : 0;
    for (const Tracked& one : tracked) {
      if (one.particle->p() <= kFastMomentum || one.track->identity.in(witness).hits < least) continue;
      if (one.particle->is(kElectronCode)) electrons_.push_back(one);
      if (one.particle->is(kPionCode)) pions_.push_back(one);
    }
    if (least > 0) which_ = fmt::format(" with {}+ {} hits", least, witness == Detector::kTrd ? "TRD" : "TOF");
  }

  /// The highest cut on `trd_electron` that keeps enough electrons. It takes ten of them.
  [[nodiscard]] double trd_cut() const {
    constexpr std::size_t kFewest = 10;
    List<double> values = likelihoods(electrons_);
    std::erase_if(values, [](double value) { return std::isnan(value); });
    if (values.size() < kFewest) return kUnknown;
    std::ranges::sort(values, std::greater());
    return values[static_cast<std::size_t>(std::ceil(kTrdElectronShare * static_cast<double>(values.size()))) - 1];
  }

  [[nodiscard]] Plot likelihood_plot() const {
    Plot plot{"TRD likelihood", "cut on trd_electron", "share above the cut (%)", even_edges(0, 1, 20)};
    for (const bool are_electrons : {true, false}) {
      List<Entry> entries;
      for (const double value : likelihoods(are_electrons ? electrons_ : pions_)) {
        for (std::size_t bin = 0; bin + 1 < plot.edges.size(); ++bin) {
          const double cut = (plot.edges[bin] + plot.edges[bin + 1]) / 2;
          entries.push_back(trial(cut, value >= cut));
        }
      }
      add_efficiency(plot, are_electrons ? "electrons" : "pions", entries);
    }
    plot.note = "fast tracks" + which_;
    return plot;
  }

  /// The figures of the tracks that pass the cuts that are given. A cut that is unknown leaves nothing to count.
  void add(const std::string& prefix, const std::string& name, std::optional<double> trd_cut, bool needs_ring,
           Section& section, Gallery& gallery) const {
    const auto trials = [&](const List<Tracked>& all) {
      List<Entry> entries;
      if (trd_cut && std::isnan(*trd_cut)) return entries;
      for (const auto& [particle, track] : all) {
        const FoundIdentity& identity = track->identity;
        const bool has_ring = identity.ring != kNobody && identity.ring_electron <= ring_chi2_;
        entries.push_back(
            trial(particle->p(), (has_ring || !needs_ring) && (!trd_cut || identity.trd_electron >= *trd_cut)));
      }
      return entries;
    };
    const List<Entry> electrons = trials(electrons_), pions = trials(pions_);
    section.figures.push_back(
        share_of(prefix + "_electrons_kept", name + ", electrons kept", electrons, "fast electrons" + which_));
    section.figures.push_back(factor_of(prefix + "_pion_suppression", name + ", pion suppression", successes_of(pions),
                                        pions.size(), "fast pions" + which_));
    Plot& plot = gallery.plots.emplace_back(momentum_plot("Taken for electrons: " + name, "share (%)"));
    plot.edges = logarithmic_edges(kFastMomentum, plot.edges.back(), 12);
    add_efficiency(plot, "electrons", electrons);
    add_efficiency(plot, "pions", pions);
  }

 private:
  static List<double> likelihoods(const List<Tracked>& all) {
    List<double> values;
    values.reserve(all.size());
    for (const Tracked& one : all) values.push_back(one.track->identity.trd_electron);
    return values;
  }

  double ring_chi2_;
  List<Tracked> electrons_, pions_;
  std::string which_;
};

void add_pion_suppression(const Truth& truth, std::span<const Tracked> tracked, double ring_chi2, Section& section,
                          Gallery& gallery) {
  // Nothing but muons gets through the absorbers in front of such a TRD.
  const bool has_trd = truth.has(Detector::kTrd) && !truth.has(Detector::kMuch);
  const bool has_rich = truth.has(Detector::kRich);
  const ElectronsAndPions sample(truth, tracked, ring_chi2);
  if (has_trd) {
    gallery.plots.push_back(sample.likelihood_plot());
    sample.add("trd", "TRD", sample.trd_cut(), false, section, gallery);
  }
  if (has_rich) sample.add("rich", "RICH", std::nullopt, true, section, gallery);
  if (has_trd && has_rich) sample.add("rich_trd", "Both", sample.trd_cut(), true, section, gallery);
}

void add_species(std::size_t bit, std::span<const Tracked> tracked, Report& report, Gallery& gallery) {
  const std::string name(kSpeciesNames.at(bit).name);
  const std::string plural(kSpeciesNames.at(bit).plural);
  const std::uint32_t mask = 1U << bit;
  const std::uint32_t rivals = (kPion | kKaon | kProton) & ~mask;
  List<Entry> own_kept, own_tagged, others_kept, others_tagged;
  for (const auto& [particle, track] : tracked) {
    const bool is_own = particle->is(kSpeciesNames.at(bit).code);
    const bool kept = (track->identity.species & mask) != 0;
    (is_own ? own_kept : others_kept).push_back(trial(particle->p(), kept));
    (is_own ? own_tagged : others_tagged)
        .push_back(trial(particle->p(), kept && (track->identity.species & rivals) == 0));
  }
  if (own_kept.empty()) return;

  const auto purity = [](const char* key, const char* label, const List<Entry>& own, const List<Entry>& others,
                         const std::string& counted) {
    return share_of(key, label, successes_of(own), successes_of(own) + successes_of(others), counted);
  };
  report.sections.push_back(
      {"Species " + name,
       {share_of("efficiency", "Efficiency", own_kept, "tracked " + plural),
        purity("purity", "Purity", own_kept, others_kept, "tracked particles that may be " + plural),
        factor_of("suppression", "Suppression", successes_of(others_kept), others_kept.size(),
                  "other tracked particles"),
        share_of("tag_efficiency", "Tagged", own_tagged, "tracked " + plural),
        purity("tag_purity", "Purity of the tagged", own_tagged, others_tagged, "particles tagged as " + plural)},
       Section::Kind::kSpecies,
       name});
  Plot& plot = gallery.plots.emplace_back(momentum_plot("Identification of " + plural, "share (%)"));
  add_efficiency(plot, "kept", own_kept);
  add_efficiency(plot, "others kept", others_kept);
  add_efficiency(plot, "tagged", own_tagged);
}

}  // namespace

void assess_identification(const Truth& truth, const Result& result, Report& report) {
  const List<Tracked> tracked = tracked_particles(truth, result);
  Section section{"Identification"};
  Gallery flight{"Time of flight",
                 "Resolution and pull are those of primary pions, kaons and protons with their own TOF hit."};
  if (truth.has(Detector::kTof)) add_mass2(result, tracked, section, flight);
  Gallery electrons{"Electrons and pions",
                    fmt::format("The TRD's cut is the one that keeps {:.0f}% of these electrons. The RICH asks for a "
                                "ring with ring_electron up to {}.",
                                100 * kTrdElectronShare, result.menu.species.ring_chi2)};
  add_pion_suppression(truth, tracked, result.menu.species.ring_chi2, section, electrons);
  if (!section.figures.empty()) report.sections.push_back(std::move(section));

  const std::string rule =
      "A track is kept as a species unless a detector rules that out, so one that meets no detector may be anything. "
      "It "
      "is tagged if the others among pion, kaon and proton are ruled out too.";
  Gallery species{"Species", rule};
  for (std::size_t bit = 0; bit < kSpeciesNames.size(); ++bit) add_species(bit, tracked, report, species);
  report.notes.push_back(rule);
  for (Gallery* const gallery : {&flight, &electrons, &species}) {
    if (!gallery->plots.empty()) report.galleries.push_back(std::move(*gallery));
  }
}

}  // namespace fles::qa
