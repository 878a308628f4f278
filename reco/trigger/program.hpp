#pragma once

#include <cstdint>
#include <vector>

#include "reco/data/events.hpp"
#include "reco/kfparticle/search.hpp"
#include "reco/menu.hpp"

namespace fles {

/// A menu's line, with its names looked up.
struct Condition {
  std::vector<Bounds> event_cuts, cuts;
  std::vector<int> channels;
  int min_candidates;
  std::uint32_t prescale;
  std::uint64_t salt;  ///< From its name, so that lines draw independently, and alike in any menu.
  bool analysis;
};

/// A menu, checked and ready to run.
struct Program {
  /// Throws MenuError.
  explicit Program(const Menu& menu);

  [[nodiscard]] SelectionCounts no_counts() const;

  EventSettings events;
  SpeciesSettings species;
  std::vector<Search> searches;
  std::vector<Condition> conditions;
  std::vector<std::int64_t> multiplicity_classes;
};

}  // namespace fles
