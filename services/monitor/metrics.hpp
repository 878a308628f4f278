#pragma once

#include <prometheus/metric_family.h>

#include <vector>

#include "services/monitor/view.hpp"

namespace fles::farm {

/// A status as Prometheus metrics. They are made anew for each request, so a daemon that has left does not linger.
[[nodiscard]] std::vector<prometheus::MetricFamily> metrics_of(const View& view);

}  // namespace fles::farm
