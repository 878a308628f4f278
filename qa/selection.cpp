// How well decays are found, and what the trigger lines make of them.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "qa/assess.hpp"
#include "qa/plots.hpp"
#include "qa/true_decays.hpp"

namespace fles::qa {
namespace {

constexpr double kPeakSigmas = 2;

/// The candidates of one particle in one channel, by their masses.
struct Spectrum {
  List<double> found;           ///< The first candidate of each findable decay.
  List<double> unfindable;      ///< True, but with a particle that is not findable.
  List<double> wrong;           ///< All others, also the further candidates of a findable decay.
  std::size_t decays_seen = 0;  ///< With a candidate, be they findable or not.

  Spectrum(const Result& result, Index channel, bool anti, const TrueDecays& decays) {
    std::pmr::set<List<Index>> seen;
    for (const FoundDecay& candidate : result.candidates) {
      if (candidate.channel != channel || candidate.anti != anti) continue;
      const auto decay = decays.find(candidate.particles);
      if (decay != decays.end() && !decay->second.findable) {
        unfindable.push_back(candidate.mass);
        seen.insert(candidate.particles);
      } else if (decay != decays.end() && seen.insert(candidate.particles).second) {
        found.push_back(candidate.mass);
      } else {
        wrong.push_back(candidate.mass);
      }
    }
    decays_seen = seen.size();
  }

  [[nodiscard]] std::size_t size() const { return found.size() + unfindable.size() + wrong.size(); }
};

/// To 10 keV, which removes the rounding of the menu's single precision.
double nominal_mass(const Channel& channel) { return std::round(1e5 * channel.mass) / 1e5; }

/// The name under which the reference sets' scorer gives this particle, if it does.
std::string reference_name(std::int32_t pdg) {
  constexpr std::array<std::pair<std::int32_t, const char*>, 6> kNames{
      {{310, "k0s"}, {3122, "lambda"}, {3312, "xi"}, {3334, "omega"}, {421, "d0"}, {411, "dplus"}}};
  for (const auto& [code, name] : kNames) {
    if (code == pdg) return name;
  }
  return "";
}

std::vector<Figure> peak_figures(const Spectrum& spectrum, double mass) {
  const Sample peak(spectrum.found);
  const Estimate sigma = peak.width();
  const auto in_peak = [&](const List<double>& masses) -> std::size_t {
    return std::ranges::count_if(masses, [&](double m) { return std::abs(m - mass) < kPeakSigmas * sigma.value; });
  };
  const Estimate median = peak.median();
  const double distance = std::abs(median.value - mass);
  const double error = (median.high - median.low) / 2;
  const Estimate bias{distance, distance - error, distance + error};
  return {share_of("purity", "Purity", in_peak(spectrum.found), in_peak(spectrum.found) + in_peak(spectrum.wrong),
                   fmt::format("candidates within {}σ of the mass", kPeakSigmas)),
          {"mass_sigma", "Mass resolution", Quantity::kMassWidth, sigma, {}, peak.size(), "found decays"},
          {"mass_bias", "Mass bias", Quantity::kMassBias, bias, {}, peak.size(), "found decays"}};
}

std::vector<Figure> decay_figures(const Channel& channel, const Spectrum& spectrum, std::size_t findable,
                                  std::size_t held) {
  const std::size_t found = spectrum.found.size();
  std::vector<Figure> figures{share_of("efficiency", "Efficiency", found, findable, "findable decays")};
  if (channel.collinear) {
    // The fit makes the daughters parallel, so their mass has no peak.
    figures.push_back(share_of("purity", "Purity", found, found + spectrum.wrong.size(), "candidates"));
  } else {
    for (Figure& figure : peak_figures(spectrum, nominal_mass(channel))) figures.push_back(std::move(figure));
  }
  figures.push_back(count_of("findable", "Findable decays", findable));
  figures.push_back(count_of("in_truth", "Decays in the truth", held));
  figures.push_back(count_of("candidates", "Candidates", spectrum.size()));
  return figures;
}

/// Electrons radiate, so the median and the central 68% tell more of the tail than of the peak.
std::vector<Figure> lepton_pair_figures(const Spectrum& spectrum, const TrueDecays& decays, const Peak& peak) {
  const std::size_t found = spectrum.found.size();
  const std::size_t in_peak = std::ranges::count_if(spectrum.found, [&](double mass) {
    return std::abs(mass - peak.position.value) <= kPeakSigmas * peak.sigma.value;
  });
  const std::size_t in_tracker =
      std::ranges::count_if(decays, [](const auto& decay) { return decay.second.in_tracker; });
  return {count_of("findable_in_tracker", "Findable in the tracker", in_tracker),
          share_of("total_efficiency", "Efficiency with acceptance", spectrum.decays_seen, decays.size(),
                   "decays in the truth"),
          {"peak_mass", "Peak, position", Quantity::kMass, peak.position, {}, found, "found decays"},
          {"peak_sigma", "Peak, width", Quantity::kMassWidth, peak.sigma, {}, found, "found decays"},
          share_of("peak_share", fmt::format("Peak, share within {}σ", kPeakSigmas), in_peak,
                   std::isnan(peak.sigma.value) ? 0 : found, "found decays")};
}

/// Draws the peak's Gaussian, scaled to the true candidates above its mean.
void add_peak(Plot& plot, const Spectrum& spectrum, const Peak& peak) {
  const double mass = peak.position.value;
  const double sigma = peak.sigma.value;
  if (!(sigma > 0)) return;
  const auto is_above = [&](double value) { return value > mass; };
  const auto above =
      std::ranges::count_if(spectrum.found, is_above) + std::ranges::count_if(spectrum.unfindable, is_above);
  add_gaussian(plot, "peak", 2 * static_cast<double>(above), mass, sigma);
  plot.note = fmt::format("peak at {:.4f} GeV, σ {:.3g} MeV", mass, 1e3 * sigma);
}

Plot mass_plot(const std::string& name, const Channel& channel, const Spectrum& spectrum) {
  const auto window = std::ranges::find(channel.cuts, name_of(kMass), &Cut::variable);
  Plot plot{"Mass of " + name, "mass (GeV)", "candidates", even_edges(std::max(window->min, 0.0F), window->max, 50)};
  List<double> right = spectrum.found;
  right.insert(right.end(), spectrum.unfindable.begin(), spectrum.unfindable.end());
  add_histogram(plot, "true", right);
  add_histogram(plot, "false", spectrum.wrong);
  const double sigma = Sample(spectrum.found).width().value;
  plot.note = fmt::format("nominal {} GeV", nominal_mass(channel));
  if (!std::isnan(sigma)) plot.note += fmt::format(", σ {:.3g} MeV", 1e3 * sigma);
  return plot;
}

void add_decays(const Result& result, std::span<const TrueChannel> truth, Report& report) {
  Gallery gallery{"Mass peaks",
                  "The stored candidates of each channel that the truth holds, the false ones stacked on the true."};
  std::string absent;
  for (Index c = 0; c < std::ssize(truth); ++c) {
    const Channel& channel = result.menu.channels[c];
    for (const bool anti : {false, true}) {
      const std::string name = (anti ? "anti-" : "") + channel.name;
      const TrueDecays& decays = truth[c].of(anti);
      const Spectrum spectrum(result, c, anti, decays);
      const std::size_t findable =
          std::ranges::count_if(decays, [](const auto& decay) { return decay.second.findable; });
      if (findable == 0) {
        if (!anti || spectrum.size() > 0)
          absent += fmt::format("{}{} ({})", absent.empty() ? "" : ", ", name, spectrum.size());
        continue;
      }
      report.sections.push_back({"Decay " + name, decay_figures(channel, spectrum, findable, decays.size()),
                                 Section::Kind::kDecay, name, reference_name(anti ? -channel.pdg : channel.pdg)});
      if (!channel.collinear) gallery.plots.push_back(mass_plot(name, channel, spectrum));
      if (channel.collinear || !truth[c].is_lepton_pair) continue;
      const Peak peak = peak_of(spectrum.found);
      for (Figure& figure : lepton_pair_figures(spectrum, decays, peak))
        report.sections.back().figures.push_back(std::move(figure));
      add_peak(gallery.plots.back(), spectrum, peak);
    }
  }
  if (!gallery.plots.empty()) report.galleries.push_back(std::move(gallery));
  if (!absent.empty())
    report.notes.push_back("Channels without a findable decay, and their candidates: " + absent + ".");
}

/// One trigger line against the truth.
class LineCheck {
 public:
  LineCheck(const Truth& truth, const Result& result, const Condition& condition, std::span<const TrueChannel> channels)
      : truth_(truth), result_(result), condition_(condition), channels_(channels) {}

  [[nodiscard]] Section section(std::size_t bit) const {
    const std::string& name = result_.menu.lines[bit].name;
    List<bool> fired;
    for (const FoundEvent& event : result_.events) fired.push_back((event.triggers >> bit & 1U) != 0);
    const bool before_prescale = condition_.prescale == 1 || undo_prescale(name, fired);
    std::string title = "Line " + name;
    if (condition_.prescale != 1) {
      title += fmt::format(", {} its prescale of {}", before_prescale ? "before" : "AFTER", condition_.prescale);
    }
    return {title, figures(collisions_of(fired)), Section::Kind::kLine, name, "", before_prescale};
  }

 private:
  [[nodiscard]] bool takes(const FoundDecay& candidate) const {
    return std::ranges::count(condition_.channels, candidate.channel) > 0;
  }

  /// The tables hold only the accepted events. The others are found by applying the cuts again, where the tables have
  /// their variables, and trusted if they come to the count of the run.
  bool undo_prescale(const std::string& name, List<bool>& fired) const {
    const auto seen = result_.summary.seen.find(name);
    const auto is_seen = [&](const List<bool>& events) {
      return seen != result_.summary.seen.end() &&
             std::cmp_equal(std::count(events.begin(), events.end(), true), seen->second);
    };
    if (is_seen(fired)) return true;
    List<int> candidates(fired.size());
    for (const FoundDecay& candidate : result_.candidates) {
      candidates[candidate.event] += takes(candidate) && passes(condition_.cuts, candidate.values) ? 1 : 0;
    }
    List<bool> met(fired.size());
    for (std::size_t event = 0; event < met.size(); ++event) {
      met[event] = passes(condition_.event_cuts, result_.events[event].values) &&
                   (condition_.channels.empty() || candidates[event] >= condition_.min_candidates);
    }
    if (!is_seen(met)) return false;
    fired = std::move(met);
    return true;
  }

  /// An event may hold several collisions. It stands for those of its true candidates, or else for its main one.
  [[nodiscard]] List<bool> collisions_of(const List<bool>& fired) const {
    List<bool> collisions(truth_.collisions.size());
    List<bool> unexplained = fired;
    for (const FoundDecay& candidate : result_.candidates) {
      if (!fired[candidate.event] || !takes(candidate)) continue;
      const TrueDecays& decays = channels_[candidate.channel].of(candidate.anti);
      if (const auto decay = decays.find(candidate.particles); decay != decays.end()) {
        collisions[decay->second.collision] = true;
        unexplained[candidate.event] = false;
      }
    }
    for (std::size_t row = 0; row < fired.size() && !collisions.empty(); ++row) {
      const FoundEvent& event = result_.events[row];
      if (unexplained[row]) collisions[event.leader != kNobody ? event.leader : nearest_in_time(event)] = true;
    }
    return collisions;
  }

  [[nodiscard]] Index nearest_in_time(const FoundEvent& event) const {
    const auto distance = [&](const Collision& collision) { return std::abs(collision.vertex[3] - event.vertex[3]); };
    return static_cast<Index>(std::ranges::min_element(truth_.collisions, {}, distance) - truth_.collisions.begin());
  }

  [[nodiscard]] std::vector<Figure> figures(const List<bool>& fired) const {
    List<int> held(fired.size());
    List<int> findable(fired.size());
    for (const int channel : condition_.channels) {
      for (const bool anti : {false, true}) {
        for (const auto& [ends, decay] : channels_[channel].of(anti)) {
          ++held[decay.collision];
          findable[decay.collision] += decay.findable ? 1 : 0;
        }
      }
    }
    std::size_t signal = 0, kept = 0, background = 0, survivors = 0;
    for (std::size_t collision = 0; collision < fired.size(); ++collision) {
      if (findable[collision] >= condition_.min_candidates) {
        ++signal;
        kept += fired[collision] ? 1 : 0;
      } else if (held[collision] == 0) {
        ++background;
        survivors += fired[collision] ? 1 : 0;
      }
    }
    if (condition_.channels.empty()) return {factor_of("rejection", "Rejection", survivors, background, "collisions")};
    const int needed = condition_.min_candidates;
    return {share_of("efficiency", "Efficiency", kept, signal,
                     needed == 1 ? "collisions with a findable decay"
                                 : fmt::format("collisions with {}+ findable decays", needed)),
            factor_of("rejection", "Rejection", survivors, background, "collisions without a decay")};
  }

  const Truth& truth_;
  const Result& result_;
  const Condition& condition_;
  std::span<const TrueChannel> channels_;
};

}  // namespace

void assess_selection(const Truth& truth, const Result& result, Report& report) {
  const Program program(result.menu);
  const std::vector<TrueChannel> channels = true_decays(truth, program);
  add_decays(result, channels, report);
  for (std::size_t bit = 0; bit < program.conditions.size(); ++bit) {
    report.sections.push_back(LineCheck(truth, result, program.conditions[bit], channels).section(bit));
    if (report.sections.back().before_prescale) continue;
    report.notes.push_back(fmt::format(
        "The tables do not tell which events met the line {} before its prescale. Give it prescale = 1 to see that.",
        result.menu.lines[bit].name));
  }
}

}  // namespace fles::qa
