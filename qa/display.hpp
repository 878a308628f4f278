#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "qa/result.hpp"

namespace fles::qa {

/// Without a choice, the display takes the time range of so many first hits.
inline constexpr std::size_t kDefaultDisplayHits = 250'000;

/// The steps in which the display's numbers count.
inline constexpr double kDisplayLengthStep = 0.01;     // cm
inline constexpr double kDisplayTimeStep = 0.05;       // ns
inline constexpr double kDisplayMomentumStep = 0.001;  // GeV

/// A time range in the set's own times. An end that is unset is that of the set.
struct DisplayRange {
  std::optional<Time> begin, end;
};

/// Reads "BEGIN:END" in ns, either of which may be left out, or "all". Throws std::invalid_argument.
[[nodiscard]] DisplayRange parse_display_range(std::string_view text);

/// What the event display draws, packed for the page.
struct Display {
  /// Throws std::invalid_argument if a chosen range holds no hit.
  Display(const Truth& truth, const Result& result, const std::optional<DisplayRange>& choice);

  /// Whether hits are left out.
  [[nodiscard]] bool is_partial() const { return hits < hits_of_set; }

  bool chosen;                ///< Whether the user named the range.
  double begin = 0, end = 0;  ///< Since the truth's epoch, like the next two.
  double set_begin = 0, set_end = 0;
  std::size_t hits = 0;
  std::size_t hits_of_set;
  std::vector<double> half_frames;  ///< For each station, how far a pixel hit's frame reaches from its time; else 0.
  /// Lists of whole numbers by name, each as zigzag varints in base64. page/display.js reads them.
  std::map<std::string, std::string> columns;
};

}  // namespace fles::qa
