#pragma once

#include <cmath>
#include <cstdint>

#include "reco/data/time.hpp"
#include "reco/data/units.hpp"

namespace fles::sim {

/// The true state of a charged particle at one z, in the parameters of TrackState.
struct Particle {
  double z = 0, x = 0, y = 0, tx = 0, ty = 0;
  double qp = 1;
  /// The time is `time_ns + flight_ns`, as a double alone cannot resolve present-day times.
  std::int64_t time_ns = 0;
  double flight_ns = 0;
  double mass = kPionMass;
  int units = 1;  ///< Elementary charges, whose sign is that of `qp`.

  [[nodiscard]] double momentum() const { return units / std::abs(qp); }
  [[nodiscard]] double beta() const { return 1 / std::hypot(1.0, mass * qp / units); }

  /// The moment `delay_ns` after the particle was here.
  [[nodiscard]] Time time(double delay_ns = 0) const {
    const double whole = std::floor(flight_ns + delay_ns);
    const auto fraction = static_cast<float>(flight_ns + delay_ns - whole);
    const std::int64_t ns = time_ns + static_cast<std::int64_t>(whole);
    return fraction < 1 ? Time{ns, fraction} : Time{ns + 1, 0};
  }
};

}  // namespace fles::sim
