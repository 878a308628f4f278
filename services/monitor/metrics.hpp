#pragma once

#include <prometheus/metric_family.h>

#include <vector>

#include "proto/status.pb.h"

namespace fles::farm {

/// A status as Prometheus metrics. They are made anew for each request, so a daemon that has left does not linger.
/// `silent_seconds` is the age of the status.
[[nodiscard]] std::vector<prometheus::MetricFamily> metrics_of(const proto::Status& status, double silent_seconds = 0);

}  // namespace fles::farm
