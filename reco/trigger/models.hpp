#pragma once

#include <string>

#include "reco/kfparticle/search.hpp"
#include "reco/menu.hpp"

namespace fles {

/// Gives the search, which has its slots, the model's trees. Throws MenuError for `place`.
void add_model(const std::string& place, const TreeModel& model, Search& search);

}  // namespace fles
