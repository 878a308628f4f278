#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "reco/ring_finder.hpp"

namespace fles::cli {

/// What `fles rings` prints.
class RingSurvey {
 public:
  /// The spectrum reaches to twice this radius.
  explicit RingSurvey(float electron_radius);

  void add(const FoundRings& found);
  [[nodiscard]] std::string to_text() const;
  [[nodiscard]] std::string to_json() const;

  std::string code;
  std::optional<std::int64_t> events;  ///< A stream has none.
  std::uint64_t hits = 0;
  double seconds = 0;  ///< Of finding, without files.

 private:
  [[nodiscard]] double peak_radius() const;
  [[nodiscard]] double mean(double sum) const { return sum / static_cast<double>(rings_); }

  double bin_;
  std::vector<std::uint64_t> spectrum_;
  std::vector<std::int64_t> flagged_;
  std::uint64_t rings_ = 0, hits_in_rings_ = 0;
  double radii_ = 0, long_axes_ = 0, short_axes_ = 0, spreads_ = 0;
};

}  // namespace fles::cli
