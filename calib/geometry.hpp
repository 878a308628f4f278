#pragma once

#include "calib/parts.hpp"
#include "reco/detector/alignment.hpp"
#include "reco/detector/layout.hpp"
#include "reco/settings.hpp"
#include "reco/tracking/chain/defaults.hpp"

namespace fles::calib {

/// A setup with all that the fits need of it.
struct Geometry {
  explicit Geometry(const Setup& given)
      : setup(with_whole_tracker(given)),
        parts(setup),
        alignment(setup),
        assumed_momentum(adapted({}, setup).fit.assumed_momentum) {}
  Geometry(const Geometry&) = delete;
  Geometry& operator=(const Geometry&) = delete;

  Setup setup;  ///< With its whole tracker among the stations.
  Parts parts;
  AlignmentTable alignment;
  double assumed_momentum;
};

}  // namespace fles::calib
