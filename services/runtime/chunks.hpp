#pragma once

#include <functional>

#include "calib/recording.hpp"
#include "services/runtime/input.hpp"

namespace fles::farm {

/// Only raw words need the `mapping`.
[[nodiscard]] calib::Chunk chunk_of(const SliceInput& slice, const Mapping& mapping, const WindowGrid& grid);

/// Reads any input as chunks of digis and hits, for as long as `take` returns true. Returns why it has ended early, if
/// it has.
std::string for_each_chunk(const InputChoice& choice, const Setup& setup, const WindowGrid& grid,
                           const std::function<bool(calib::Chunk)>& take);

}  // namespace fles::farm
