#pragma once

#include <vector>

#include "reco/detector/setup.hpp"
#include "reco/settings.hpp"

namespace fles {

/// The passes that stand in for the default ones on this (valid) setup.
[[nodiscard]] std::vector<Pass> default_passes(const Setup& setup);

/// The settings as the stages use them on this setup, all of whose tracking layers are among its stations.
[[nodiscard]] Settings adapted(Settings settings, const Setup& setup);

/// A track cannot be asked to cross more stations than there are, nor all of them unless they are just three.
[[nodiscard]] int most_stations_asked(const Setup& setup);

}  // namespace fles
