#pragma once

#include <functional>
#include <optional>
#include <string>

#include "calib/beam_spot.hpp"
#include "calib/channels.hpp"
#include "calib/clocks.hpp"
#include "calib/constants.hpp"
#include "calib/residuals.hpp"
#include "calib/weak_modes.hpp"

namespace fles::calib {

/// With more, the matrix would pass 1.5 GB.
inline constexpr int kMostParts = 3000;

struct AlignmentJob {
  Setup setup;      ///< Its alignment is taken as the survey.
  Mapping mapping;  ///< That the digis were unpacked with. Empty for any other input.
  bool has_digis;
  Settings settings;  ///< With the length of the recording's windows.
  int threads;
  std::function<void(const std::string&)> report;  ///< Gets a line for each step.
  /// If set, it gets the records of the last fit in Millepede-II's format.
  std::function<void(std::string_view)> millepede{};
};

/// A geometry, and how the tracks fit it.
struct Assessment {
  explicit Assessment(const Setup& setup) : geometry(setup), survey(geometry) {}

  Geometry geometry;
  ResidualSurvey survey;
  std::uint64_t tracks = 0;  ///< All that were found.
  double score = 0;          ///< The sum of theirs.
  BeamSpot spot{};
};

struct Calibration {
  Setup setup;      ///< Ready to reconstruct with, like the next.
  Mapping mapping;  ///< Empty unless the job has one.
  std::unique_ptr<Assessment> before{}, after{};
  Constants motions, clocks;  ///< Corrections to the job's alignment, for the parts of either assessment.
  std::vector<WeakMode> weak_modes{};
  std::size_t tracks = 0, vertices = 0, decays = 0;  ///< In the last fit.
  std::optional<ChannelCounts> channels{};
  std::vector<BadChannel> bad_channels{};
  std::optional<DigiClocks> digi_clocks{};
  std::vector<double> station_clocks{};  ///< What was taken off before the fits; ns. It may be empty.
};

/// Throws std::invalid_argument if the setup has too many parts.
void check_size(const Setup& setup, bool has_digis);

/// Throws std::runtime_error if the data cannot give an alignment.
[[nodiscard]] Calibration align(const AlignmentJob& job, const Recording& recording);

}  // namespace fles::calib
