#pragma once

#include <cstddef>

#include "proto/results.pb.h"

namespace fles::farm {

/// Records of store files 1 and 2 do not say what their frames hold. This names the columns that they had then.
void name_frames(proto::Record& record, std::size_t frames);

}  // namespace fles::farm
