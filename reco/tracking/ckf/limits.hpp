#pragma once

#include <array>
#include <string>
#include <string_view>
#include <variant>

#include "reco/settings.hpp"

namespace fles {

/// A member of CkfCuts that the command line and configuration files can set.
struct CkfLimit {
  std::string_view name;
  std::variant<int CkfCuts::*, float CkfCuts::*> member;
  double low, high;
  std::string_view meaning;

  [[nodiscard]] double in(const CkfCuts& cuts) const;
  /// The shortest text that reads back as its value.
  [[nodiscard]] std::string text_in(const CkfCuts& cuts) const;
  /// Throws std::invalid_argument, saying what it takes, for any other value.
  void set(CkfCuts& cuts, double value) const;
};

inline constexpr std::array kCkfLimits{
    CkfLimit{"chi2_max", &CkfCuts::chi2_max, 0.1, 1e6, "The largest chi2 of a hit against a branch's prediction"},
    CkfLimit{"branches_per_surface", &CkfCuts::branches_per_surface, 1, 4096,
             "Ways that one branch may go on from a station"},
    CkfLimit{"branches_per_seed", &CkfCuts::branches_per_seed, 1, 4096, "Branches that a seed keeps after a station"},
    CkfLimit{"score_margin", &CkfCuts::score_margin, 0, 1e6, "How far a branch may fall behind its seed's best"},
    CkfLimit{"max_holes", &CkfCuts::max_holes, 0, 32, "Live stations without a hit that a branch may cross"},
    CkfLimit{"max_holes_in_a_row", &CkfCuts::max_holes_in_a_row, 0, 32, "Such stations in a row"}};

}  // namespace fles
