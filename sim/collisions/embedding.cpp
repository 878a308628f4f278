#include "sim/collisions/embedding.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "io/setup/menu_file.hpp"
#include "reco/trigger/names.hpp"
#include "reco/trigger/program.hpp"
#include "sim/collisions/model.hpp"

namespace fles::sim {
namespace {

constexpr int kLambda = 3122;

/// Where neither the menu nor the simulator knows it, a mother lives as long as a Lambda if its channel looks for a
/// decay away from the collision.
double ctau_of(const Search& search) {
  if (search.ctau > 0) return search.ctau;
  if (const std::optional<Species> known = find_species(search.pdg); known && std::isfinite(known->ctau))
    return known->ctau;
  const auto is_displaced = [](const Bounds& cut) {
    return cut.min > 0 && (cut.variable == kDecaySignificance || cut.variable == kDecayLength || cut.variable == kCtau);
  };
  const bool flies =
      std::ranges::any_of(search.cuts, is_displaced) || std::ranges::any_of(search.final_cuts, is_displaced);
  return flies ? species_of(kLambda).ctau : 0;
}

// NOLINTNEXTLINE(misc-no-recursion): a decay is a tree.
ForcedDecay decay_of(const Program& program, const Search& search, int sign) {
  if (search.pdg == kPhoton) return {species_of(kPhoton)};
  ForcedDecay decay{{sign * search.pdg, search.mass, 0, ctau_of(search)}};
  double lightest = 0;
  for (const Slot& slot : search.slots) {
    const int conjugate = slot.sign == 0 ? 1 : sign * slot.sign;
    const ForcedDecay& daughter = decay.daughters.emplace_back(
        slot.channel == kNone ? ForcedDecay{species_of(sign > 0 ? slot.pdg : slot.anti_pdg)}
                              : decay_of(program, program.searches[slot.channel], conjugate));
    decay.species.charge += daughter.species.charge;
    lightest += daughter.species.mass;
  }
  if (!(search.mass > lightest))
    throw std::invalid_argument("--embed: the particle " + std::to_string(search.pdg) +
                                " is lighter than its daughters");
  return decay;
}

ForcedDecay decay_named(const std::string& name, const std::vector<Menu>& menus) {
  std::vector<std::string> known;
  for (const Menu& menu : menus) {
    const Program program(menu);
    for (std::size_t i = 0; i < menu.channels.size(); ++i) {
      const Channel& channel = menu.channels[i];
      if (name == channel.name) return decay_of(program, program.searches[i], 1);
      if (channel.antiparticle && name == std::string(kAnti) + channel.name)
        return decay_of(program, program.searches[i], -1);
      if (std::ranges::count(known, channel.name) == 0) known.push_back(channel.name);
    }
  }
  std::string names;
  for (const std::string& one : known) names += (names.empty() ? "" : ", ") + one;
  throw std::invalid_argument("--embed: there is no channel '" + name + "'; the channels are " + names);
}

}  // namespace

Embedder::Embedder(const CollisionOptions& options) : beam_energy_(options.beam_energy) {
  if (options.embed.empty()) return;
  std::vector<Menu> menus;
  if (options.menu) menus.push_back(io::read_menu({.file = options.menu}).menu);
  menus.push_back(io::default_menu());
  for (const auto& [channel, rate] : options.embed) signals_.push_back({decay_named(channel, menus), rate});
}

void Embedder::add_to(Collision& collision, Random& random) const {
  for (const auto& [decay, rate] : signals_) {
    for (int n = static_cast<int>(rate + random.uniform()); n > 0; --n)
      collision.push_back({decay.species.pdg, signal_momentum(decay.species, beam_energy_, random), &decay});
  }
}

}  // namespace fles::sim
