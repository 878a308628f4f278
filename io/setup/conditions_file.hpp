#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "reco/data/time.hpp"
#include "reco/detector/setup.hpp"

namespace fles::io {

inline constexpr int kConditionsFormatVersion = 1;

/// A state of the detector that takes the place of a run's setup and mapping for some time. It has the run's field map.
struct Conditions {
  std::string name{};
  TimeRange valid{-kMaxTimeNs, kMaxTimeNs};
  std::string setup{};    ///< From conditions_setup_text().
  std::string mapping{};  ///< The text. Empty: the run's.

  /// Never zero.
  [[nodiscard]] std::uint64_t checksum() const;
  friend bool operator==(const Conditions&, const Conditions&) = default;
};

[[nodiscard]] std::string conditions_setup_text(const Setup& setup);
/// Throws FileError.
[[nodiscard]] Setup setup_under(const Conditions& conditions, const Setup& of_run);

/// In order of time, with their ends moved up to the starts of windows. Throws FileError.
[[nodiscard]] std::vector<Conditions> read_conditions(const std::filesystem::path& path, const Setup& of_run,
                                                      const WindowGrid& grid);
/// A file that needs no other.
[[nodiscard]] std::string conditions_text(std::span<const Conditions> all);

/// Of a list in order of their starts: the last that has begun by `ns`, unless that has ended. Otherwise null.
[[nodiscard]] const Conditions* conditions_at(std::span<const Conditions> all, std::int64_t ns);
/// The times at which that answer changes.
[[nodiscard]] std::vector<std::int64_t> borders_of(std::span<const Conditions> all);

}  // namespace fles::io
