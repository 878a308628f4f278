#include "io/flesnet/unpacker.hpp"

#include <cmath>

#include "reco/data/time.hpp"

namespace fles::io::flesnet {
namespace {

/// A hit this far from the start of its microslice has a damaged epoch.
constexpr std::int64_t kMistimedNs = 1'000'000'000;

bool is_well_formed(const Microslice& microslice) {
  const std::string_view payload = microslice.payload;
  return microslice.descriptor.idx < kMaxTimeNs - 2 * kMistimedNs && payload.size() % sizeof(Word) == 0 &&
         payload.size() >= 2 * sizeof(Word) && load<Word>(payload, 0).is(Word::kEpoch) &&
         load<Word>(payload, 1).is(Word::kTsMsb);
}

/// Returns whether the microslice ends with an error.
bool unpack_words(const Microslice& microslice, const Mapping::Links& links, std::vector<Digi>& digis, Losses& losses) {
  const auto start_ns = static_cast<std::int64_t>(microslice.descriptor.idx);
  std::int64_t cycle_ns = start_ns / kCycleNs * kCycleNs;
  std::uint32_t epoch = 0;
  bool error = false;
  for (std::size_t place = 1; place < microslice.payload.size() / sizeof(Word); ++place) {
    const auto word = load<Word>(microslice.payload, place);
    if (word.is(Word::kTsMsb)) {
      // All later cycles are mistimed alike, and counting them could overflow.
      if (word.epoch() < epoch && cycle_ns <= start_ns + kMistimedNs) cycle_ns += kCycleNs;
      epoch = word.epoch();
    } else if (!word.is_hit()) {
      error |= word.ends_with_error();
    } else if (word.adc() != 0) {
      const std::optional<Asic>& asic = links[word.link()];
      const std::int64_t ns = cycle_ns + epoch * kEpochNs + ns_of_tick(word.tick());
      if (!asic) {
        ++losses.digis_unconnected;
      } else if (std::abs(ns - start_ns) > kMistimedNs) {
        ++losses.digis_mistimed;
      } else {
        digis.push_back({.time_ns = ns + time_shift_ns(*asic, word.adc()),
                         .address = asic->address,
                         .channel = channel_of_wire(asic->number * kAsicChannels + word.channel(), asic->channel_map),
                         .charge = static_cast<std::uint16_t>(std::lround(asic->charge(word.adc())))});
        losses.digis_after_missed_event += word.missed_event() ? 1 : 0;
      }
    }
  }
  return error;
}

}  // namespace

void unpack(const Microslice& microslice, const Mapping& mapping, std::vector<Digi>& digis, Losses& losses) {
  const MicrosliceDescriptor& descriptor = microslice.descriptor;
  if (descriptor.sys_id != kStsSystem) {
    ++losses.microslices_not_sts;
  } else if (descriptor.sys_ver != kStsFormat) {
    ++losses.microslices_unknown_format;
  } else if (!crc_holds(microslice)) {
    ++losses.microslices_bad_crc;
  } else if (!is_well_formed(microslice)) {
    ++losses.microslices_malformed;
  } else {
    static constexpr Mapping::Links kNoLinks{};
    const auto known = mapping.equipment.find(descriptor.eq_id);
    const bool error =
        unpack_words(microslice, known == mapping.equipment.end() ? kNoLinks : known->second, digis, losses);
    if (error || (descriptor.flags & MicrosliceDescriptor::kCutOrFaulty) != 0) ++losses.microslices_flagged;
  }
}

}  // namespace fles::io::flesnet
