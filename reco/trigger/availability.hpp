#pragma once

#include <cstdint>
#include <span>

#include "reco/detector/setup.hpp"
#include "reco/trigger/program.hpp"

namespace fles {

/// The bits of the lines that cannot fire: their cuts ask for a detector that has no hits, or they need momenta and the
/// setup has no field.
[[nodiscard]] std::uint64_t unavailable_lines(const Program& program, const Setup& setup,
                                              std::span<const std::uint64_t> hits_by_station);

}  // namespace fles
