#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "reco/data/digis.hpp"
#include "reco/data/hits.hpp"
#include "reco/detector/setup.hpp"

// What is done alike to Hits and Digis.
namespace fles::io {

/// Slice files hold these numbers.
enum class Content : std::uint32_t { kHits = 1, kDigis = 2 };

template <class Table>
inline constexpr Content kContentOf = std::is_same_v<Table, Digis> ? Content::kDigis : Content::kHits;

[[nodiscard]] constexpr const char* name_of(Content content) { return content == Content::kDigis ? "digis" : "hits"; }

[[nodiscard]] inline std::uint8_t station_of(const Hits& hits, std::size_t row) { return hits.station[row]; }
/// As its address has it. That divides the work evenly, whether or not the setup knows the module.
[[nodiscard]] inline std::uint8_t station_of(const Digis& digis, std::size_t row) {
  return (digis.address[row] >> 4U) % kMaxStations;
}

/// In a table that is in order of time.
template <class Table>
[[nodiscard]] std::size_t first_row_from(const Table& table, std::int64_t ns) {
  return static_cast<std::size_t>(std::ranges::lower_bound(table.time_ns, ns) - table.time_ns.begin());
}

}  // namespace fles::io
