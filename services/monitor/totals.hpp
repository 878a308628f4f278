#pragma once

#include "proto/results.pb.h"
#include "proto/status.pb.h"

namespace fles::farm {

/// Adds a slice's record, and passes over any other. Throws FormatError, and changes nothing, if its quality is
/// damaged.
void add(proto::Totals& totals, const proto::Record& record);
void add(proto::Totals& totals, const proto::Totals& part);

}  // namespace fles::farm
