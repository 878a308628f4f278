#include "qa/lost_decays.hpp"

#include <fmt/format.h>

#include <map>

#include "reco/fitter.hpp"
#include "reco/selector.hpp"

namespace fles::qa {
namespace {

/// One bound or veto of a menu.
struct MenuCut {
  std::string stage, name;
  double value, loosest;
  std::function<void(Menu&, double)> set;
};

bool is_of_identification(const Cut& cut) {
  for (int variable = 0; variable < kHits; ++variable) {
    if (name_of(static_cast<Variable>(variable)) == cut.variable) return true;
  }
  return false;
}

/// The channel with those that it is built from or vetoed by, and without what the tracker alone cannot decide.
Menu menu_for(const Menu& whole, std::size_t channel) {
  Menu menu = whole;
  menu.lines.clear();
  menu.analysis.reset();
  menu.keep = Keep::kAll;
  menu.channels.resize(channel + 1);
  for (std::size_t c = channel; c-- > 0;) {
    const std::string name = menu.channels[c].name;
    const auto needs_it = [&](const Channel& later) {
      return std::ranges::count(later.vetoes, name) > 0 ||
             std::ranges::any_of(later.daughters, [&](const Daughter& one) {
               return one.particle == name || one.particle == "anti-" + name;
             });
    };
    if (std::ranges::none_of(menu.channels, needs_it))
      menu.channels.erase(menu.channels.begin() + static_cast<std::ptrdiff_t>(c));
  }
  for (Channel& one : menu.channels) {
    for (Daughter& daughter : one.daughters) std::erase_if(daughter.cuts, is_of_identification);
    std::erase_if(one.mother_cuts, is_of_identification);
  }
  return menu;
}

void add_bounds(const std::string& stage, const std::string& place, const Menu& menu,
                const std::function<std::vector<Cut>&(Menu&)>& list_in, std::vector<MenuCut>& all) {
  constexpr double kFar = 1e6;
  Menu copy = menu;
  for (std::size_t i = 0; i < list_in(copy).size(); ++i) {
    const Cut& cut = list_in(copy)[i];
    const bool is_mass = cut.variable == "mass";
    for (const auto& [name, bound, loosest] :
         {std::tuple{"min", &Cut::min, is_mass ? 0 : -kFar}, {"max", &Cut::max, is_mass ? 100 : kFar}}) {
      if (!std::isfinite(cut.*bound)) continue;
      all.push_back({stage, fmt::format("{}.{}.{}", place, cut.variable, name), cut.*bound, loosest,
                     [list_in, i, member = bound](Menu& changed, double value) {
                       list_in(changed)[i].*member = static_cast<float>(value);
                     }});
    }
  }
}

/// In the order in which they act.
std::vector<MenuCut> cuts_of(const Menu& menu) {
  std::vector<MenuCut> all;
  const std::size_t last = menu.channels.size() - 1;
  for (std::size_t c = 0; c <= last; ++c) {
    const Channel& channel = menu.channels[c];
    if (std::ranges::count(menu.channels[last].vetoes, channel.name) > 0) continue;
    for (std::size_t d = 0; d < channel.daughters.size(); ++d) {
      add_bounds(
          "daughters", channel.name + "." + channel.daughters[d].particle, menu,
          [c, d](Menu& one) -> std::vector<Cut>& { return one.channels[c].daughters[d].cuts; }, all);
    }
    add_bounds(
        "daughters", channel.name + ".mother", menu,
        [c](Menu& one) -> std::vector<Cut>& { return one.channels[c].mother_cuts; }, all);
    all.push_back({"combinations", channel.name + ".beyond_first_hit", channel.beyond_first_hit, 100,
                   [c](Menu& one, double value) { one.channels[c].beyond_first_hit = static_cast<float>(value); }});
    all.push_back({"combinations", channel.name + ".meeting_chi2", channel.meeting_chi2, 1e5,
                   [c](Menu& one, double value) { one.channels[c].meeting_chi2 = static_cast<float>(value); }});
    add_bounds(
        "cuts", channel.name, menu, [c](Menu& one) -> std::vector<Cut>& { return one.channels[c].cuts; }, all);
  }
  const Channel& own = menu.channels[last];
  add_bounds(
      "final cuts", own.name, menu, [last](Menu& one) -> std::vector<Cut>& { return one.channels[last].final_cuts; },
      all);
  if (!own.vetoes.empty()) {
    all.push_back({"vetoes", own.name + ".veto_sigmas", own.veto_sigmas, 1e-3,
                   [last](Menu& one, double value) { one.channels[last].veto_sigmas = static_cast<float>(value); }});
  }
  return all;
}

/// A decay's event, fitted anew.
struct Trial {
  std::size_t decay;
  std::vector<Track> tracks;  ///< The daughters first.
  std::vector<std::uint16_t> species;
  std::size_t daughters;
  bool anti;
};

class DecayDiagnosis {
 public:
  DecayDiagnosis(const Replay& replay, std::size_t channel)
      : replay_(replay),
        menu_(menu_for(replay.result.menu, channel)),
        cuts_(cuts_of(menu_)),
        fitter_(replay.setup, replay.settings, {.backend = Backend::kSimd}),
        tracks_of_event_(replay.result.events.size()) {
    for (const auto& [particle, track] : tracked_particles(replay.truth, replay.result))
      track_of_[static_cast<Index>(particle - replay.truth.particles.data())] = track;
    // That of a mother may be shorter than the others.
    for (const FoundTrack& track : replay.result.tracks) {
      if (track.particle != kNobody) track_of_.try_emplace(track.particle, &track);
    }
    for (const FoundTrack& track : replay.result.tracks) {
      if (track.event != kNobody) tracks_of_event_[track.event].push_back(&track);
    }
  }

  std::vector<Cause> run(std::span<const DecayOfChannel> decays, bool with_values) {
    std::vector<Cause> causes(decays.size());
    std::vector<Trial> open;
    for (std::size_t i = 0; i < decays.size(); ++i) {
      if (const std::optional<Cause> cause = before_the_search(decays[i], with_values)) {
        causes[i] = *cause;
      } else {
        open.push_back(trial_of(decays[i], i));
      }
    }
    for (std::size_t in_force = cuts_.size() + 1; in_force-- > 0 && !open.empty();) {
      const std::vector<bool> found = are_found(open, with_cuts(in_force));
      std::vector<Trial> left;
      for (std::size_t k = 0; k < open.size(); ++k) {
        if (!found[k]) {
          left.push_back(std::move(open[k]));
        } else {
          causes[open[k].decay] = in_force < cuts_.size() ? by_cut(open[k], in_force, with_values) : despite_the_cuts();
        }
      }
      open = std::move(left);
    }
    for (const Trial& trial : open)
      causes[trial.decay] = {"combinations", "no fit",
                             "with no cut at all, its tracks have a wrong charge or species, or do not meet"};
    return causes;
  }

 private:
  [[nodiscard]] std::optional<Cause> before_the_search(const DecayOfChannel& decay, bool with_values) const {
    for (const Index particle : decay.particles) {
      if (track_of_.contains(particle)) continue;
      if (!with_values) return Cause{"tracking", "a daughter has no track"};
      const Cause own = why_not_tracked(replay_, std::array{particle}, true)[0];
      return Cause{"tracking", "a daughter has no track",
                   fmt::format("particle {} is lost in {} ({}): {}", replay_.truth.particles[particle].id, own.stage,
                               own.cut, own.values)};
    }
    const FoundTrack& first = *track_of_.at(decay.particles[0]);
    for (const Index particle : decay.particles) {
      const FoundTrack& track = *track_of_.at(particle);
      if (track.event == kNobody)
        return Cause{"event building", "a daughter is in no event", fmt::format("track {}", track.id)};
      if (track.event != first.event)
        return Cause{"event building", "daughters in two events",
                     fmt::format("the tracks {} and {}", first.id, track.id)};
    }
    return std::nullopt;
  }

  Trial trial_of(const DecayOfChannel& decay, std::size_t number) {
    std::vector<const FoundTrack*> tracks;
    for (const Index particle : decay.particles) tracks.push_back(track_of_.at(particle));
    const auto daughters = tracks;
    std::ranges::copy_if(tracks_of_event_[tracks[0]->event], std::back_inserter(tracks),
                         [&](const FoundTrack* track) { return std::ranges::count(daughters, track) == 0; });
    Hits hits;
    std::vector<HitList> lists;
    for (const FoundTrack* track : tracks) {
      HitList& list = lists.emplace_back();
      for (const Index hit : track->hits) {
        list.push_back(hits.size());
        hits.push_back(replay_.truth.hits[hit]);
      }
    }
    const Tracks fitted = fitter_.fit_rows(hits, lists);
    // The others only make the vertex. This bit is of no species.
    constexpr std::uint16_t kNoDaughter = 1U << 15U;
    Trial trial{number,
                {fitted.tracks.begin(), fitted.tracks.end()},
                std::vector(tracks.size(), kNoDaughter),
                daughters.size(),
                decay.anti};
    for (std::size_t i = 0; i < daughters.size(); ++i)
      trial.species[i] = replay_.result.identified ? daughters[i]->identity.species : fitted.tracks[i].species;
    return trial;
  }

  [[nodiscard]] Menu with_cuts(std::size_t in_force) const {
    Menu menu = menu_;
    for (const MenuCut& cut : std::span(cuts_).subspan(in_force)) cut.set(menu, cut.loosest);
    return menu;
  }

  /// Each has a window to itself.
  [[nodiscard]] std::vector<bool> are_found(std::span<const Trial> trials, const Menu& menu) const {
    const std::int64_t length = window_grid(replay_.setup, replay_.settings).length_ns;
    Tracks tracks;
    std::vector<std::uint16_t> species;
    for (std::int64_t window = 0; window < std::ssize(trials); ++window) {
      const Trial& trial = trials[window];
      const std::int64_t delay = window * length + length / 2 - trial.tracks[0].first.time_ns;
      for (Track track : trial.tracks) {
        track.window = window;
        track.first.time_ns += delay;
        track.last.time_ns += delay;
        tracks.tracks.push_back(track);
      }
      species.insert(species.end(), trial.species.begin(), trial.species.end());
    }
    std::vector<bool> found(trials.size());
    const Channel& own = menu.channels.back();
    const Events events =
        Selector(replay_.setup, menu, replay_.settings, {.backend = Backend::kSimd}).run(tracks, species);
    const auto only_daughters = [](std::span<const std::uint32_t> indices, const Trial& trial) {
      return std::ranges::max(indices) < trial.daughters;
    };
    for (const Decay& decay : events.decays) {
      const Trial& trial = trials[decay.window];
      if (decay.channel + 1U == menu.channels.size() && decay.track_count == trial.daughters &&
          only_daughters(events.tracks_of(decay), trial) && (decay.pdg != own.pdg) == trial.anti)
        found[decay.window] = true;
    }
    return found;
  }

  [[nodiscard]] Cause by_cut(const Trial& trial, std::size_t number, bool with_values) const {
    const MenuCut& cut = cuts_[number];
    if (!with_values) return {cut.stage, cut.name};
    // The loosest value is so far off that halving would take long to get near.
    double near = cut.loosest;
    const auto passes = [&](double value) -> bool {
      Menu menu = with_cuts(number);
      cut.set(menu, value);
      return are_found({&trial, 1}, menu)[0];
    };
    while (std::abs(near - cut.value) > 1e-3 && passes(cut.value + (near - cut.value) / 8))
      near = cut.value + (near - cut.value) / 8;
    const double value =
        cut.value + least_passing(0, near - cut.value, [&](double step) { return passes(cut.value + step); });
    return {cut.stage, cut.name, fmt::format("the cut is {:.4g}, and the decay needs {:.4g}", cut.value, value)};
  }

  [[nodiscard]] Cause despite_the_cuts() const {
    if (replay_.result.identified)
      return {"daughters", "identification", "it passes all cuts but those on the detectors behind the tracker"};
    return {"combinations", "the rest of the window",
            "it passes with its event alone, so it is near a cut, or the event has met a budget"};
  }

  const Replay& replay_;
  Menu menu_;
  std::vector<MenuCut> cuts_;
  Fitter fitter_;
  std::map<Index, const FoundTrack*> track_of_;  ///< By particle.
  std::vector<std::vector<const FoundTrack*>> tracks_of_event_;
};

}  // namespace

bool is_candidate(const Result& result, std::size_t channel, const DecayOfChannel& decay) {
  return std::ranges::any_of(result.candidates, [&](const FoundDecay& found) {
    return static_cast<std::size_t>(found.channel) == channel && found.anti == decay.anti &&
           found.particles == decay.particles;
  });
}

std::vector<Cause> why_no_candidate(const Replay& replay, std::size_t channel, std::span<const DecayOfChannel> decays,
                                    bool with_values) {
  return decays.empty() ? std::vector<Cause>() : DecayDiagnosis(replay, channel).run(decays, with_values);
}

}  // namespace fles::qa
