#pragma once

#include <array>
#include <cstdint>

#include "reco/detector/downstream.hpp"
#include "sim/options.hpp"
#include "sim/physics/passage.hpp"
#include "sim/physics/species.hpp"
#include "sim/random.hpp"

// How MuCh, TRD and TOF layers answer charged particles.
namespace fles::sim {

using Point = std::array<double, 2>;

/// What one particle, one photon or noise leaves in a pad, strip or pixel of a layer.
struct PadSignal {
  std::uint32_t layer;
  std::uint64_t pad;  ///< A name for it within the layer.
  Time time;          ///< By the true clock.
  std::int64_t particle;
  /// The rest is what its hit would say, if it were alone.
  std::array<float, 2> position{}, error{};
  float time_error = 0;  ///< Measured less true.
  float deposit = 0;
};

/// No measured time is further from the true one, in standard deviations.
inline constexpr double kLargestTimeError = 5;

/// The signal at a point of the layer, or of a RICH's camera. It has no deposit.
[[nodiscard]] PadSignal signal_at(const Downstream& downstream, std::uint32_t layer, const Point& point, Time time,
                                  std::int64_t particle, const ResponseOptions& options, Random& random);

/// The side of a pad or pixel that has this resolution.
[[nodiscard]] double side_for(double resolution);

/// The energy that a particle leaves in a TRD layer; keV.
[[nodiscard]] double trd_deposit(const TrdSignal& signal, const Species& species, const Vector& momentum,
                                 const ResponseOptions& options, Random& random);

}  // namespace fles::sim
