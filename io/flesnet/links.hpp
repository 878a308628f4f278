#pragma once

#include <cstdint>
#include <vector>

#include "reco/detector/mapping.hpp"
#include "reco/detector/setup.hpp"

namespace fles::io::flesnet {

/// The eq_ids whose data a run needs, in order: those of the mapping, less those that it or the setup masks whole.
[[nodiscard]] std::vector<std::uint16_t> expected_links(const Mapping& mapping, const Setup& setup = {});

/// For each eq_id, the source that reads it. Those of the mapping are dealt out in turn, and any others go to the
/// first.
[[nodiscard]] std::vector<std::uint32_t> sources_of_links(const Mapping& mapping, std::uint32_t sources);

}  // namespace fles::io::flesnet
