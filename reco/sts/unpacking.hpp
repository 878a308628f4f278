#pragma once

#include "reco/sts/signals.hpp"

// The first stages of hit finding, which list the keys of the signals.

namespace fles {

/// A CabledAsic as lanes gather it. Each field holds the bits of an index.
template <class T>
struct alignas(kRecordAlignment<T>) PlainAsic {
  /// That of its module's front. It is negative unless the ASIC is connected to known strips, of which none is masked.
  T first_side;
  T time_offset_ns, first_response, first_wire;
};
// This also instantiates it, without which clang-tidy 22 crashes on the arithmetic with its pointers.
static_assert(sizeof(PlainAsic<float>) == 4 * sizeof(float));

/// For each raw word. The order of the keys differs between back ends, until they are sorted.
struct UnpackWords {
  List list;
  SignalContext context;
  WordInput input;
  const PlainAsic<float>* plain_asics;
  const ModuleEntry* module_of_asic;
  std::uint64_t* keys;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    const WordPack<L> words = input.load<L>(pack);
    const unsigned near = words.near(context.known);
    if (near == 0) return;
    const int first_asic = words.equipment.first_asic;
    words.for_each(near & ~add_plain(words, near, pack, out), [&](Word word, std::int64_t stated_ns) {
      const UnpackedWord unpacked = input.cabling.unpack(word, first_asic);
      if (unpacked.outcome != UnpackedWord::kDigi) {
        const bool unconnected = unpacked.outcome == UnpackedWord::kUnconnected;
        if (Out::kFirstCall) context.count(unconnected ? &DigiCounts::unconnected : &DigiCounts::suppressed, stated_ns);
        return;
      }
      const Digi digi{stated_ns + unpacked.shift_ns, unpacked.address, unpacked.channel, unpacked.charge};
      if (!context.known.contains(digi.time_ns)) return;
      if (Out::kFirstCall && word.missed_event()) context.count(&DigiCounts::after_missed_event, digi.time_ns);
      context.add(pack.first, digi, module_of_asic[first_asic + word.link()], keys, out);
    });
  }

 private:
  /// Deals with the words of which there is nothing to report, which are nearly all. Returns their lanes.
  template <class L, class Out>
  FLES_INLINE unsigned add_plain(const WordPack<L>& words, unsigned lanes, Pack pack, Out& out) const {
    using Index = typename L::Index;
    const auto asic = L::gather(plain_asics + words.equipment.first_asic, link_of(words.bits));
    lanes &= ~L::sign_bits(as_index<L>(asic.first_side) | words.bits << 31);
    if (lanes == 0) return 0;
    const auto [walk_ns, charge] = input.cabling.responses_at<L>(as_index<L>(asic.first_response) + adc_of(words.bits));
    const Index channel = L::gather(input.cabling.channels, as_index<L>(asic.first_wire) + channel_of(words.bits));
    lanes &= ~L::sign_bits((charge - 1) | channel);

    const Index t = words.ns + walk_ns - as_index<L>(asic.time_offset_ns) +
                    static_cast<int>(words.epoch_ns - context.known.begin_ns);
    const unsigned known = lanes & context.lanes_within<L>(context.known, t);
    if constexpr (Out::kFirstCall) {
      const unsigned uncounted = known & ~context.lanes_within<L>(context.counted, t);
      if (uncounted != 0) context.leave_uncounted(pack.first, count_bits(uncounted));
    }
    if (known == 0) return lanes;
    const Halves<Index> key =
        context.strip_keys().halves<Index>({as_index<L>(asic.first_side) + (channel >> StripKeys::kStripBits), t,
                                            channel & static_cast<int>(kStripsPerSide - 1), charge});
    out.add(count_bits(known), [&](int place) {
      L::store(keys + place, {L::compressed(key.low, known), L::compressed(key.high, known)});
    });
    return lanes;
  }
};

/// For each digi: takes those of pixels, or all the others.
struct KeyDigis {
  List list;
  SignalContext context;
  DigiInput input;
  bool of_pixels;
  std::uint64_t* keys;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    input.for_each(pack, [&](int item, const Digi& digi) {
      const ModuleEntry& entry = context.sensors.find(digi.address);
      if (entry.is_pixels == of_pixels) context.add(item, digi, entry, keys, out);
    });
  }
};

}  // namespace fles
