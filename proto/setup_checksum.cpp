#include "proto/setup_checksum.hpp"

#include <xxhash.h>

#include "proto/bytes.hpp"

namespace fles::proto {

std::uint64_t checksum_of(const Setup& setup) {
  const Bytes field = bytes_of(setup.field.values);
  std::uint64_t hash = XXH3_64bits(field.data(), field.size());
  const auto add = [&hash](const auto&... values) {
    ((hash = XXH3_64bits_withSeed(&values, sizeof values, hash)), ...);
  };
  // These bindings stop compiling when a struct gains a member, which must then be added here.
  const auto& [position, beam_sigma, thickness, target_material] = setup.target;
  add(position, beam_sigma, thickness, target_material, setup.field.scale);
  for (const auto& [first, step, nodes] : setup.field.axes) add(first, step, nodes);
  for (const Station& station : setup.stations) {
    const auto& [sensor, z, half_size, hole, material, angles, max_dt, masked, masked_areas] = station;
    add(sensor, z, half_size, hole, material, angles, station.largest_dt(), masked);
    for (const auto& [x, y] : masked_areas) add(x, y);
  }
  return hash;
}

}  // namespace fles::proto
