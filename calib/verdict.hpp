#pragma once

#include <string>

#include "calib/residuals.hpp"

namespace fles::calib {

/// The survey cannot judge with fewer tracks.
inline constexpr std::uint64_t kLeastTracksToJudge = 200;

struct Verdict {
  std::string text{};  ///< One sentence, such as "station 3 is off by about 120 µm: run fles align".
  bool finds_fault = false;
  std::uint64_t tracks = 0;     ///< That it rests on.
  std::string lost_stations{};  ///< Such as "station 3": they have hits, but on few of the tracks through them.
};

[[nodiscard]] Verdict verdict_of(const ResidualSurvey& survey);

/// With two digits, and in the unit that suits it.
[[nodiscard]] std::string length_text(double cm);

}  // namespace fles::calib
