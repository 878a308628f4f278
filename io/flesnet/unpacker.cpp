#include "io/flesnet/unpacker.hpp"

#include <cmath>

#include "reco/pipeline.hpp"

namespace fles::io::flesnet {

bool has_known_format(const MicrosliceDescriptor& descriptor, Losses& losses) {
  if (is_sts(descriptor)) return true;
  ++(descriptor.sys_id == kStsSystem ? losses.microslices_unknown_format : losses.microslices_not_sts);
  return false;
}

const char* split_checked(const Microslice& microslice, std::vector<EpochWords>& epochs, Losses& losses) {
  if (!crc_holds(microslice)) {
    ++losses.microslices_bad_crc;
    return "microslices_bad_crc";
  }
  const MicrosliceDescriptor& descriptor = microslice.descriptor;
  const std::int64_t start_ns = as_time(descriptor.idx);
  // The epochs of a restamped microslice count from the one with which its payload opens.
  const bool is_moved = microslice.restamped && microslice.payload.size() >= 2 * sizeof(Word);
  const std::int64_t own_ns = is_moved ? load<Word>(microslice.payload, 1).epoch() * kEpochNs : start_ns;
  const std::size_t first = epochs.size();
  const MicrosliceFaults faults =
      split_into_epochs(std::as_bytes(std::span(microslice.payload)), own_ns, descriptor.eq_id, epochs);
  for (std::size_t epoch = first; is_moved && epoch < epochs.size(); ++epoch)
    epochs[epoch].time_ns =
        std::min(epochs[epoch].time_ns - own_ns + start_ns / kEpochNs * kEpochNs, kMaxTimeNs - kCycleNs);
  losses.digis_mistimed += faults.digis_mistimed;
  if (faults.malformed) {
    ++losses.microslices_malformed;
    return "microslices_malformed";
  }
  if (faults.ends_with_error || (descriptor.flags & MicrosliceDescriptor::kCutOrFaulty) != 0) {
    ++losses.microslices_flagged;
    return "microslices_flagged";
  }
  return faults.digis_mistimed > 0 ? "digis_mistimed" : nullptr;
}

void unpack(const EpochWords& epoch, const Cabling& cabling, std::vector<Digi>& digis, Losses& losses) {
  const CablingView view = cabling.view();
  const int first_asic = cabling.equipment(epoch.eq_id).first_asic;
  for (std::size_t place = 0; place < epoch.count; ++place) {
    const Word word = word_of(epoch, place);
    if (!word.is_digi()) continue;
    const auto [outcome, shift_ns, address, channel, charge] = view.unpack(word, first_asic);
    if (outcome != UnpackedWord::kDigi) {
      ++(outcome == UnpackedWord::kUnconnected ? losses.digis_unconnected : losses.digis_suppressed);
      continue;
    }
    digis.push_back({epoch.time_ns + ns_of_tick(word.tick()) + shift_ns, address, channel, charge});
    losses.digis_after_missed_event += word.missed_event() ? 1 : 0;
  }
}

void unpack(const Microslice& microslice, const Cabling& cabling, std::vector<Digi>& digis, Losses& losses) {
  std::vector<EpochWords> epochs;
  if (has_known_format(microslice.descriptor, losses)) split_checked(microslice, epochs, losses);
  for (const EpochWords& epoch : epochs) unpack(epoch, cabling, digis, losses);
}

}  // namespace fles::io::flesnet
