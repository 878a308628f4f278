#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "scheduler/plan.hpp"
#include "services/runtime/input.hpp"

// How the sources of a farm divide an input among them. Choices that make no sense throw std::invalid_argument.
namespace fles::farm {

[[nodiscard]] scheduler::Division division_of(const InputChoice& choice);

/// The choice with no other archives or publishers than those of this source.
[[nodiscard]] InputChoice input_of_source(InputChoice choice, const Setup& setup, std::uint32_t source);

/// For each source, the links that the run expects of it, in order. Empty for build nodes.
[[nodiscard]] std::vector<std::vector<std::uint16_t>> links_by_source(const InputChoice& choice, const Setup& setup,
                                                                      const Mapping& mapping, std::uint32_t sources);

/// Whether a source reads a link. It throws for one whose data would be lost unnoticed: that has come to a source with
/// an input of its own, but has been dealt to another.
[[nodiscard]] std::function<bool(std::uint16_t)> link_filter(const InputChoice& choice, const Mapping& mapping,
                                                             const Reading& reading);

}  // namespace fles::farm
