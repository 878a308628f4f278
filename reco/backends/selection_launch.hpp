#pragma once

#include "reco/backends/launch.hpp"

namespace fles {

struct SelectionStage;

// One translation unit each, with its own compiler flags.
void select_scalar(const SelectionStage& stage, const Launch& launch);
void select_sse2(const SelectionStage& stage, const Launch& launch);
void select_avx2(const SelectionStage& stage, const Launch& launch);
void select_avx512(const SelectionStage& stage, const Launch& launch);

}  // namespace fles
