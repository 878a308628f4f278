#pragma once

#include "io/results/legend.hpp"
#include "proto/results.pb.h"

namespace fles::farm {

[[nodiscard]] proto::Legend encode(const io::Legend& legend);
/// Throws FormatError.
[[nodiscard]] io::Legend decode(const proto::Legend& message);

}  // namespace fles::farm
