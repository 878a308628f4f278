#pragma once

#include "sim/decay.hpp"

// Particles and their decays into charged ones.
namespace fles::sim::kinds {

inline const Kind kPositron{0.000511, 1};
inline const Kind kPion{0.139570, 1};
inline const Kind kKaon{0.493677, 1};
inline const Kind kProton{0.938272, 1};
inline const Kind kHelium3{2.808391, 2};

inline const Kind kK0s{0.497611, 0, 2.6844, {kPion, conjugate(kPion)}};
inline const Kind kLambda{1.115683, 0, 7.845, {kProton, conjugate(kPion)}};
inline const Kind kXi{1.32171, -1, 4.91, {kLambda, conjugate(kPion)}};
inline const Kind kDPlus{1.86966, 1, 0.031, {conjugate(kKaon), kPion, kPion}};
inline const Kind kHypertriton{2.99117, 1, 7.1, {kHelium3, conjugate(kPion)}};

/// It converts after `mean_path` on average.
inline Kind photon(double mean_path) { return {0, 0, mean_path, {kPositron, conjugate(kPositron)}}; }

}  // namespace fles::sim::kinds
