#include "reco/data/variables.hpp"

namespace fles {

std::string_view name_of(Variable variable) {
  constexpr auto kNames = std::to_array<std::string_view>({"much_hits",
                                                           "much_share",
                                                           "much_chi2",
                                                           "trd_hits",
                                                           "trd_electron",
                                                           "tof_hits",
                                                           "mass2",
                                                           "ring_electron",
                                                           "hits",
                                                           "pixels",
                                                           "dedx",
                                                           "charge",
                                                           "p",
                                                           "pt",
                                                           "chi2_ndf",
                                                           "chi2_primary",
                                                           "impact",
                                                           "odds",
                                                           "mass",
                                                           "mass_pull",
                                                           "decay_length",
                                                           "decay_significance",
                                                           "ctau",
                                                           "daughters_chi2_primary",
                                                           "holes",
                                                           "overshoot",
                                                           "station_distance",
                                                           "qt",
                                                           "cos_theta",
                                                           "score",
                                                           "tracks",
                                                           "primaries"});
  static_assert(kNames.size() == kVariables);
  return kNames[variable];
}

}  // namespace fles
