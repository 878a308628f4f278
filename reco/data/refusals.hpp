#pragma once

#include <stdexcept>
#include <string>

#include "reco/data/tracks.hpp"

// How the public classes turn down the arguments of a call.
namespace fles {

[[noreturn]] inline void refuse_track(const Track& track, const std::string& cause) {
  throw std::invalid_argument("track " + std::to_string(track.index) + " of window " + std::to_string(track.window) +
                              ": " + cause);
}

/// Throws std::invalid_argument unless `core` is made of whole windows.
inline void check_slice(const WindowGrid& grid, TimeRange core) {
  const std::int64_t length = grid.length_ns;
  if (core.begin_ns > core.end_ns || core.begin_ns % length != 0 || core.end_ns % length != 0) {
    throw std::invalid_argument("the slice from " + std::to_string(core.begin_ns) + " to " +
                                std::to_string(core.end_ns) + " ns is not made of whole windows of " +
                                std::to_string(length) + " ns");
  }
}

}  // namespace fles
