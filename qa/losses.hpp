#pragma once

#include "qa/lost_tracks.hpp"
#include "qa/report.hpp"

namespace fles::qa {

/// Adds tables of the findable particles and decays that were lost, by cause.
void assess_losses(const Replay& replay, Report& report);

/// What became of the true particle of that id, and of its decay. Throws std::invalid_argument if there is none.
[[nodiscard]] std::string explain(const Replay& replay, std::uint64_t particle_id);

/// The first so many findable particles and decays that were lost, a line each.
[[nodiscard]] std::string list_losses(const Replay& replay, std::size_t most);

}  // namespace fles::qa
