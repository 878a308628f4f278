#include "services/runtime/chunks.hpp"

#include "io/flesnet/unpacker.hpp"
#include "services/runtime/slice_reader.hpp"

namespace fles::farm {

std::string for_each_chunk(const InputChoice& choice, const Setup& setup, const WindowGrid& grid,
                           const std::function<bool(calib::Chunk)>& take) {
  constexpr std::uint64_t kHitsInChunk = 200'000;
  const InputForm form = form_of(choice, setup);
  const Cabling cabling(form.mapping);
  io::Stream stream = open_input(choice, setup);
  SliceReader reader(stream, {.grid = grid, .digi_halo_ns = form.digi_halo_ns.value_or(0)},
                     form.digi_halo_ns ? 4 * kHitsInChunk : kHitsInChunk);
  while (const std::optional<SliceInput> slice = reader.next()) {
    const TimeRange with_halo = grid.with_halo(slice->core);
    calib::Chunk chunk{.core = slice->core, .input_events = stream.input_events(with_halo)};
    std::vector<Digi> unpacked;
    io::flesnet::Losses ignored;
    for (const std::span<const EpochWords> epochs : slice->raw) {
      for (const EpochWords& epoch : epochs) io::flesnet::unpack(epoch, cabling, unpacked, ignored);
    }
    for (const Digi& digi : unpacked) chunk.digis.push_back(digi);
    for (const DigisView& part : slice->digis) append_rows(chunk.digis, part);
    for (const HitsView& part : slice->hits) append_rows(chunk.hits, within(part, with_halo));
    if (!std::ranges::is_sorted(chunk.digis.time_ns)) chunk.digis = sorted_by_time(chunk.digis);
    if (!is_time_ordered(chunk.hits)) chunk.hits = sorted_by_time(chunk.hits);
    if (!take(std::move(chunk))) break;
  }
  return stream.fault();
}

}  // namespace fles::farm
