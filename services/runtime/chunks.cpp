#include "services/runtime/chunks.hpp"

#include "services/runtime/slice_reader.hpp"
#include "services/runtime/slice_tables.hpp"

namespace fles::farm {

calib::Chunk chunk_of(const SliceInput& slice, const Mapping& mapping, const WindowGrid& grid) {
  SliceInput trimmed = slice;
  for (HitsView& part : trimmed.hits) part = within(part, grid.with_halo(slice.core));
  SliceTables tables(trimmed, mapping);
  return {slice.core, is_time_ordered(tables.hits) ? std::move(tables.hits) : sorted_by_time(tables.hits),
          std::ranges::is_sorted(tables.digis.time_ns) ? std::move(tables.digis) : sorted_by_time(tables.digis),
          slice.input_events};
}

std::string for_each_chunk(const InputChoice& choice, const Setup& setup, const WindowGrid& grid,
                           const std::function<bool(calib::Chunk)>& take) {
  constexpr std::uint64_t kHitsInChunk = 200'000;
  const InputForm form = form_of(choice, setup);
  io::Stream stream = open_input(choice, setup);
  SliceReader reader(stream, {.grid = grid, .digi_halo_ns = form.digi_halo_ns.value_or(0)},
                     form.digi_halo_ns ? 4 * kHitsInChunk : kHitsInChunk);
  while (std::optional<SliceInput> slice = reader.next()) {
    slice->input_events = stream.input_events(grid.with_halo(slice->core));
    if (!take(chunk_of(*slice, form.mapping, grid))) break;
  }
  return stream.fault();
}

}  // namespace fles::farm
