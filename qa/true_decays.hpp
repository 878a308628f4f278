#pragma once

#include <map>
#include <vector>

#include "qa/list.hpp"
#include "qa/truth.hpp"
#include "reco/trigger/program.hpp"

namespace fles::qa {

struct TrueDecay {
  Index collision;
  bool in_tracker;  ///< Whether all its final particles are findable there.
  bool findable;    ///< The same, and the leptons of a pair also in the detectors that identify them.
  Index mother;     ///< kNobody for a photon that the truth leaves out.
};

/// The decays of one particle in one channel, by their final particles in order.
using TrueDecays = std::pmr::map<List<Index>, TrueDecay>;

struct TrueChannel {
  TrueDecays particle, antiparticle;
  bool is_lepton_pair;  ///< Two electrons or two muons, but not a photon's.

  [[nodiscard]] const TrueDecays& of(bool anti) const { return anti ? antiparticle : particle; }
};

/// What the truth holds of each of a menu's channels.
[[nodiscard]] std::vector<TrueChannel> true_decays(const Truth& truth, const Program& program);

}  // namespace fles::qa
