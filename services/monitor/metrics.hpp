#pragma once

#include <prometheus/metric_family.h>

#include <vector>

#include "proto/wire.pb.h"

namespace fles::farm {

/// A status as Prometheus metrics. They are made anew for each request, so a daemon that has left does not linger.
[[nodiscard]] std::vector<prometheus::MetricFamily> metrics_of(const proto::Status& status);

}  // namespace fles::farm
