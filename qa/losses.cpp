#include "qa/losses.hpp"

#include <fmt/format.h>

#include "qa/lost_decays.hpp"
#include "qa/true_decays.hpp"

namespace fles::qa {
namespace {

/// Each costs several runs of the finder or of the selection.
constexpr std::size_t kMostLostParticles = 2000;
constexpr std::size_t kMostLostDecays = 150;

std::vector<Index> lost_particles(const Replay& replay, std::size_t most) {
  std::vector<Index> lost;
  for (Index i = 0; i < static_cast<Index>(replay.truth.particles.size()) && lost.size() < most; ++i) {
    if (replay.truth.particles[i].findable && !replay.result.found[i]) lost.push_back(i);
  }
  return lost;
}

std::vector<DecayOfChannel> lost_decays(const Replay& replay, const TrueChannel& all, std::size_t channel,
                                        std::size_t most) {
  std::vector<DecayOfChannel> lost;
  for (const bool anti : {false, true}) {
    for (const auto& [particles, decay] : all.of(anti)) {
      if (lost.size() < most && decay.findable && !is_candidate(replay.result, channel, {particles, anti}))
        lost.push_back({particles, anti});
    }
  }
  return lost;
}

void add_section(const std::string& name, const std::vector<Cause>& causes, const std::string& counted,
                 Report& report) {
  if (causes.empty()) return;
  std::map<std::string, std::size_t> counts;
  for (const Cause& cause : causes) ++counts[cause.stage + ": " + cause.cut];
  Section section{"Losses by cause: " + name, {}, Section::Kind::kLosses, name};
  for (const auto& [cause, count] : counts)
    section.figures.push_back(share_of(cause, cause, count, causes.size(), counted));
  std::ranges::stable_sort(section.figures, std::greater(), &Figure::part);
  report.sections.push_back(std::move(section));
}

std::string cause_text(const Cause& cause) {
  return fmt::format("  Stage:  {}\n  Cut:    {}\n  Values: {}\n", cause.stage, cause.cut, cause.values);
}

}  // namespace

void assess_losses(const Replay& replay, Report& report) {
  const std::vector<Index> particles = lost_particles(replay, kMostLostParticles);
  add_section("tracks", why_not_tracked(replay, particles, false),
              particles.size() < kMostLostParticles ? "lost particles" : "first lost particles", report);
  const std::vector<TrueChannel> channels = true_decays(replay.truth, Program(replay.result.menu));
  for (std::size_t c = 0; c < channels.size(); ++c) {
    const std::vector<DecayOfChannel> decays = lost_decays(replay, channels[c], c, kMostLostDecays);
    add_section(replay.result.menu.channels[c].name, why_no_candidate(replay, c, decays, false),
                decays.size() < kMostLostDecays ? "lost decays" : "first lost decays", report);
  }
}

std::string explain(const Replay& replay, std::uint64_t particle_id) {
  const Truth& truth = replay.truth;
  const auto named = std::ranges::find(truth.particles, particle_id, &Particle::id);
  if (named == truth.particles.end())
    throw std::invalid_argument(fmt::format("the truth has no particle_id {}", particle_id));
  const auto index = static_cast<Index>(named - truth.particles.begin());
  std::string text = fmt::format("Particle {}: pdg {}, {:.3f} GeV, born at z = {:.2f} cm\n", particle_id, named->pdg,
                                 named->p(), named->birth[2]);
  bool is_decay = false;
  const std::vector<TrueChannel> channels = true_decays(truth, Program(replay.result.menu));
  for (std::size_t c = 0; c < channels.size(); ++c) {
    for (const bool anti : {false, true}) {
      for (const auto& [particles, own] : channels[c].of(anti)) {
        if (own.mother != index) continue;
        is_decay = true;
        const DecayOfChannel decay{particles, anti};
        const bool is_found = is_candidate(replay.result, c, decay);
        text += fmt::format("Its decay {} in the channel {}.\n", is_found ? "was found" : "was lost",
                            replay.result.menu.channels[c].name);
        if (!is_found) text += cause_text(why_no_candidate(replay, c, {&decay, 1}, true)[0]);
      }
    }
  }
  for (const FoundTrack& track : replay.result.tracks) {
    if (track.particle == index && track.counts) return text + fmt::format("It was found as track {}.\n", track.id);
  }
  if (is_decay) return text;
  if (named->charge == 0)
    return text + "It was lost.\n" +
           cause_text({"acceptance", "charge",
                       "it is neutral, and no channel of the menu has the products that it has left in the truth"});
  return text + "It was lost.\n" + cause_text(why_not_tracked(replay, std::array{index}, true)[0]);
}

std::string list_losses(const Replay& replay, std::size_t most) {
  std::string text = "particle_id,lost_as,stage,cut\n";
  const std::vector<Index> particles = lost_particles(replay, most);
  const std::vector<Cause> causes = why_not_tracked(replay, particles, false);
  for (std::size_t i = 0; i < causes.size(); ++i)
    text += fmt::format("{},track,{},{}\n", replay.truth.particles[particles[i]].id, causes[i].stage, causes[i].cut);
  const std::vector<TrueChannel> channels = true_decays(replay.truth, Program(replay.result.menu));
  for (std::size_t c = 0; c < channels.size(); ++c) {
    const std::vector<DecayOfChannel> decays = lost_decays(replay, channels[c], c, most);
    const std::vector<Cause> own = why_no_candidate(replay, c, decays, false);
    for (std::size_t i = 0; i < own.size(); ++i) {
      const Index mother = channels[c].of(decays[i].anti).at(decays[i].particles).mother;
      if (mother != kNobody)
        text += fmt::format("{},{},{},{}\n", replay.truth.particles[mother].id, replay.result.menu.channels[c].name,
                            own[i].stage, own[i].cut);
    }
  }
  return text;
}

}  // namespace fles::qa
