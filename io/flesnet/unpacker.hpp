#pragma once

#include <vector>

#include "io/flesnet/losses.hpp"
#include "io/flesnet/mapping.hpp"
#include "io/flesnet/records.hpp"
#include "reco/data/digis.hpp"

namespace fles::io::flesnet {

/// Appends the STS digis of a microslice at their absolute times, in the order of its words. Counts all else.
void unpack(const Microslice& microslice, const Mapping& mapping, std::vector<Digi>& digis, Losses& losses);

}  // namespace fles::io::flesnet
