#pragma once

#include <map>
#include <vector>

#include "reco/selection/program.hpp"
#include "sim/qa/truth.hpp"

namespace fles::qa {

struct TrueDecay {
  Index collision;
  bool findable;  ///< Whether all its final particles are.
};

/// The decays of one particle in one channel, by their final particles in order.
using TrueDecays = std::map<std::vector<Index>, TrueDecay>;

struct TrueChannel {
  TrueDecays particle, antiparticle;

  [[nodiscard]] const TrueDecays& of(bool anti) const { return anti ? antiparticle : particle; }
};

/// What the truth holds of each of a menu's channels.
[[nodiscard]] std::vector<TrueChannel> true_decays(const Truth& truth, const Program& program);

}  // namespace fles::qa
