#include <algorithm>
#include <optional>

#include "reco/menu.hpp"
#include "reco/trigger/names.hpp"

namespace fles {
namespace {

/// Nothing if it is no charged track.
std::optional<std::string> with_other_charge(const std::string& particle) {
  for (const Stable& stable : kStable) {
    for (const int sign : {1, -1}) {
      if (name_of(stable, sign) == particle) return name_of(stable, -sign);
    }
  }
  return std::nullopt;
}

bool has_conjugate_daughters(const Channel& channel, std::span<const Channel> earlier) {
  std::vector<std::string> own, conjugate;
  for (const Daughter& daughter : channel.daughters) {
    const std::string& name = own.emplace_back(daughter.particle);
    const auto source = std::ranges::find(earlier, name, &Channel::name);
    const std::string of_candidate = name.starts_with(kAnti) ? name.substr(kAnti.size()) : std::string(kAnti) + name;
    conjugate.push_back(
        source != earlier.end() && !source->antiparticle ? name : with_other_charge(name).value_or(of_candidate));
  }
  return std::ranges::is_permutation(own, conjugate);
}

}  // namespace

Channel background_of(const Channel& signal, Background kind, std::span<const Channel> earlier) {
  Channel background = signal;
  Daughter* changed = nullptr;
  for (Daughter& daughter : background.daughters) {
    if (with_other_charge(daughter.particle)) changed = &daughter;
  }
  if (changed == nullptr) throw std::invalid_argument("it takes a charged track among the daughters");
  const std::string ending = kind == Background::kRotated ? ".rotated" : ".like_sign";
  background.name += ending;
  // Only the same background of another channel can have the same tracks.
  for (std::string& veto : background.vetoes) veto += ending;
  std::erase_if(background.vetoes,
                [&](const std::string& veto) { return std::ranges::count(earlier, veto, &Channel::name) == 0; });
  if (kind == Background::kRotated) {
    background.rotated = true;
    return background;
  }
  if (std::ranges::count(kNeutrals, signal.daughters.back().particle, &Neutral::name) > 0)
    throw std::invalid_argument("a mother's track has the charge of her daughter, so only rotated is possible");
  changed->particle = with_other_charge(changed->particle).value();
  background.antiparticle = (signal.antiparticle || has_conjugate_daughters(signal, earlier)) &&
                            !has_conjugate_daughters(background, earlier);
  return background;
}

}  // namespace fles
