#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "io/results/originals.hpp"

namespace fles::io {

/// What a result says of each event of a slice beyond its reconstruction.
struct EventNotes {
  std::vector<std::uint8_t> live{};                       ///< 1 if it lies in live time.
  std::optional<std::vector<SelectedEvent>> originals{};  ///< Set if the run reprocesses selected events.
};

}  // namespace fles::io
