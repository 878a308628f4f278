#pragma once

#include <cstddef>
#include <cstdint>

#include "services/config/config.hpp"

namespace fles::farm {

/// About how many rows a source reads, keeps and sends as one piece.
[[nodiscard]] std::size_t microslice_rows(const Config& config, std::size_t bytes_per_row);

/// Reads the stations `id`, `id + sources`, ..., or so the links of raw words, as microslices, as far as the scheduler
/// gives credit. Serves them to builders, and keeps each until all results that depend on it are durable.
void run_source(const Config& config, std::uint32_t id);

}  // namespace fles::farm
