#pragma once

#include "io/slices/source.hpp"
#include "reco/data/digis.hpp"

namespace fles::io {

using DigiSource = Source<Digis>;

}  // namespace fles::io
