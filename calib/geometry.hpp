#pragma once

#include "calib/parts.hpp"
#include "reco/detector/alignment.hpp"
#include "reco/detector/layout.hpp"
#include "reco/settings.hpp"
#include "reco/tracking/chain/defaults.hpp"

namespace fles::calib {

/// A setup with all that the fits need of it.
struct Geometry {
  /// With `has_digis`, modules that are not in the table of sensors become sensors too.
  explicit Geometry(const Setup& given, bool has_digis = false)
      : setup(with_whole_tracker(has_digis ? with_sensor_table(given) : given)),
        locates_hits(setup.sensors.size() > given.sensors.size()),
        parts(setup),
        alignment(setup),
        assumed_momentum(adapted({}, setup).fit.assumed_momentum) {}
  Geometry(const Geometry&) = delete;
  Geometry& operator=(const Geometry&) = delete;

  /// The hit finder does not know those sensors, so their hits name none.
  [[nodiscard]] int part_of(const Hit& hit) const {
    return locates_hits && hit.sensor == kNoSensor ? parts.nearest_to(hit) : parts.of(hit);
  }

  Setup setup;  ///< With its whole tracker among the stations.
  bool locates_hits;
  Parts parts;
  AlignmentTable alignment;
  double assumed_momentum;
};

}  // namespace fles::calib
