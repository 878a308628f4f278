#include "services/runtime/slice_tables.hpp"

#include <vector>

#include "io/flesnet/unpacker.hpp"

namespace fles::farm {

SliceTables::SliceTables(const SliceInput& slice, const Mapping& mapping) {
  for (const HitsView& part : slice.hits) append_rows(hits, part);
  for (const DigisView& part : slice.digis) append_rows(digis, part);
  if (slice.raw.empty()) return;
  const Cabling cabling(mapping);
  std::vector<Digi> unpacked;
  io::flesnet::Losses ignored;
  for (const std::span<const EpochWords> epochs : slice.raw) {
    for (const EpochWords& epoch : epochs) io::flesnet::unpack(epoch, cabling, unpacked, ignored);
  }
  for (const Digi& digi : unpacked) digis.push_back(digi);
}

}  // namespace fles::farm
